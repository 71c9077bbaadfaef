"""`clearsense collect` and `clearsense train` in several processes."""

import os
import signal
import subprocess
from functools import partial

import pytest
from django.core.management import CommandError, call_command

from tests.support.installation import PYTHON

TERM_NAMES = [f"term{index:03}" for index in range(150)]
PRINT_JOB_STATES_SCRIPT = """
import django
django.setup()
from labeling.jobs.models import Job
print(*sorted(set(Job.objects.values_list("state", flat=True))))
"""


@pytest.fixture
def installation_with_terms(installation, tmp_path):
    terms_path = tmp_path / "terms.csv"
    terms_path.write_text("term,meaning,seed_phrases\n" + "".join(f"{name},Band,album\n" for name in TERM_NAMES))
    documents_path = tmp_path / "documents.csv"
    documents_path.write_text("text\n" + "".join(f"The {name} album\n" for name in TERM_NAMES))
    installation.run("import", "terms", terms_path)
    installation.run("import", "documents", documents_path)
    return installation


@pytest.mark.slow
def test_results_are_written_in_the_order_of_the_terms(installation_with_terms):
    lines = installation_with_terms.run("collect", "--processes", 2).stderr.splitlines()
    expected_prefixes = [f"[{number}/150] {name}" for number, name in enumerate(TERM_NAMES, start=1)]
    assert [line.partition(": From local")[0] for line in lines] == expected_prefixes


@pytest.mark.slow
def test_ctrl_c_leaves_no_active_job(installation_with_terms):
    environment = installation_with_terms.env
    command = [PYTHON, "-P", "-m", "clearsense", "collect", "--processes", "2"]
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, process_group=0, preexec_fn=restore_sigint
    ) as process:
        next(line for line in process.stderr if line.startswith("[100/"))
        os.killpg(process.pid, signal.SIGINT)
        remaining_output = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in remaining_output
    states = subprocess.check_output([PYTHON, "-c", PRINT_JOB_STATES_SCRIPT], env=environment, text=True).split()
    assert set(states) <= {"cancelled", "done"}


@pytest.mark.parametrize("command_name", ["collect", "train"])
def test_process_count_must_be_positive(queen, command_name):
    with pytest.raises(CommandError, match="--processes must be at least 1"):
        call_command(command_name, "--processes", "0")
