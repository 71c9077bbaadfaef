"""The libraries that send telemetry by default are switched off before they are imported."""

import os
import subprocess
import sys

import pytest

from providers.environment import configure_libraries

VARIABLES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK")
PROGRAM = """
import os, sys
import {module_name}
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
assert "onnxruntime" not in sys.modules
from huggingface_hub import constants
print(constants.HF_HUB_DISABLE_TELEMETRY)
"""


@pytest.mark.parametrize("module_name", ["providers.bundle", "providers.encoders.runtime"])
def test_importing_the_library_disables_telemetry(module_name):
    environment = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    command = [sys.executable, "-c", PROGRAM.format(module_name=module_name)]
    assert subprocess.check_output(command, env=environment, text=True).strip() == "True"


@pytest.mark.parametrize(("given", "expected"), [("1500000000", "86400"), ("30", "30")])
def test_a_hub_timeout_that_would_overflow_is_capped(monkeypatch, given, expected):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", given)
    configure_libraries()
    assert os.environ["HF_HUB_ETAG_TIMEOUT"] == expected
