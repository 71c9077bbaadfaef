"""The Python names, commands and stored identifiers of release 0.1.0, which other programs rely on."""

import inspect
from importlib.metadata import entry_points
from operator import attrgetter
from pkgutil import resolve_name

import pytest
from django.apps import apps
from django.core.management import get_commands, load_command_class

from providers import checks
from providers.base import Scores, State

PYTHON_NAMES = {
    "providers.bundle": "Bundle.load Bundle.predict Bundle.predict_batch UnreadableBundleError",
    "providers.answering": "RefusalError",
    "providers.base": "Provider.fit Provider.predict Provider.state Provider.restore NothingToLearnError softmax",
    "providers.data": "TrainingSet.labelled TrainingSet.windows",
    "providers.checks": "check_provider",
    "labeling.corpus.sources.base": "Source.check Source.search Source.mentioning Source.store Found.by_seed",
    "clearsense.logins": "Backend",
}
COMMAND_LINES = [
    "start --demo --host 0.0.0.0 --port 8001 --web 1 --jobs 2 --crawls 3",
    *(f"import {kind} path" for kind in ("terms", "documents", "answers", "directory", "wordnet")),
    "import examples path --split test --test-set name --language es --term queen --key path",
    *(f"export {kind} path" for kind in ("terms", "judgments", "labels", "documents", "models")),
    "export examples path --split train --test-set name",
    "learn crane mole --file path --language es",
    "collect crane mole --source local",
    "train crane --provider lda --mode binary --lda-topics 5 --lda-similarity kl --voters lda,logistic",
    "train --mode m-way --stop-list the --drop-noisy --no-drop-noisy",
    "predict path --provider fast --mode binary --explain --processes 2 --format senseval",
    "predict --format jsonl",
    "evaluate --provider fast --test-set name --json",
    "token name --role editor --scopes predict feedback monitor read write --rate-limit 10",
    "backup path",
    "restore path --replace",
    "changepassword name",
    "check --deploy",
    "axes_reset",
]
APP_LABELS = """
    accounts batches corpus crawling discovery evaluation experiments formats inventory jobs judging serving tagging
"""


@pytest.mark.parametrize("module_name", PYTHON_NAMES)
def test_documented_python_names_exist(module_name):
    module = resolve_name(module_name)
    assert all(callable(attrgetter(name)(module)) for name in PYTHON_NAMES[module_name].split())


def test_a_provider_plugin_gets_the_documented_interface():
    assert Scores._fields[:4] == ("probabilities", "evidence", "novelty", "abstained")
    assert State._fields == ("values", "arrays")
    provider_class = resolve_name("providers.base:Provider")
    assert provider_class.__abstractmethods__ == {"fit", "predict", "state", "restore"}
    assert {"summary", "reach"} <= inspect.get_annotations(provider_class).keys()

    data = checks.create_training_set()
    example, column = next(iter(data.labelled()))
    assert data.meanings[column].id in example.meaning_ids
    context = data.windows(example=example, reach=200)[0]
    assert context.before + context.mention + context.after == context.text


def test_a_source_plugin_gets_the_documented_interface():
    source_class = resolve_name("labeling.corpus.sources.base:Source")
    assert source_class.__abstractmethods__ == {"check", "search", "mentioning"}
    assert list(inspect.signature(source_class.store).parameters)[:5] == ["self", "text", "url", "title", "licence"]
    hit_fields = resolve_name("labeling.corpus.sources.base:Found")._fields
    assert hit_fields[:5] == ("document_id", "meaning_id", "found_by", "score", "seed_phrase_id")
    source_names = entry_points(group="clearsense.sources").names
    assert source_names >= {"local", "wikipedia", "searxng", "directory"}


def test_a_refusal_carries_its_code():
    assert resolve_name("providers.answering:RefusalError")("No such term.", "unknown_term").code == "unknown_term"


@pytest.mark.parametrize("command_line", COMMAND_LINES)
def test_documented_command_lines_parse(command_line):
    name, *arguments = command_line.split()
    parser = load_command_class(get_commands()[name], name).create_parser("clearsense", name)
    _, unknown_arguments = parser.parse_known_args(arguments)
    assert unknown_arguments == []


def test_app_labels_and_documented_models_exist():
    assert set(APP_LABELS.split()) <= {config.label for config in apps.get_app_configs()}
    assert {"batches.Batch", "evaluation.Run"} <= {model._meta.label for model in apps.get_models()}
