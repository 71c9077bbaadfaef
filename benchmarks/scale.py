"""The memory of one process that has answered for 10,000 terms."""

import subprocess
import sys
from dataclasses import replace
from itertools import cycle, islice

from benchmarks.harness import print_table, write_json_lines
from labeling.inventory.models import Meaning, Term
from labeling.serving.model_cache import load_model
from labeling.serving.models import ModelVersion
from labeling.serving.services import publish_model

TERM_COUNT = 10_000
MEASURING_PROGRAM = """
import sys
import psutil
from clearsense.cli import main

main()

from labeling.serving.model_cache import load_model

print(psutil.Process().memory_info().rss // 2**20, len(load_model.cache), file=sys.stderr)
"""
"""Runs `clearsense`, then prints the process's resident megabytes and its number of cached models."""


def _create_terms_with_copied_models() -> list[str]:
    """Create `TERM_COUNT` terms, each with a copy of one of the served `cascade` models, and return their names."""
    versions = ModelVersion.objects.filter(provider="cascade", live=True)
    originals = [(version, load_model(version.pk, version.digest)) for version in versions]
    term_names = []
    for number, (version, model) in enumerate(islice(cycle(originals), TERM_COUNT)):
        term = Term.objects.create(name=f"term{number}")
        meaning_ids = [Meaning.objects.create(term=term, name=str(old_id)).pk for old_id in model.meaning_ids]
        publish_model(term, version.mode, replace(model, meaning_ids=meaning_ids), trained_at=version.trained_at)
        term_names.append(term.name)
    return term_names


def benchmark_many_terms() -> None:
    """Print the size of a `clearsense predict` process after one prediction for each of `TERM_COUNT` new terms."""
    requests = [
        {"term": name, "context": f"a sentence with {name} in it"} for name in _create_terms_with_copied_models()
    ]
    requests_path = write_json_lines("requests.jsonl", requests)
    command = [sys.executable, "-c", MEASURING_PROGRAM, "predict", "--processes=1", str(requests_path)]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    megabytes, model_count = process.stderr.split()[-2:]
    print_table("Serving", ["Models in memory", "Process size"], [[model_count, f"{megabytes} MB"]])
