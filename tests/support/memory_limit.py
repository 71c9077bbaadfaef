"""Runs ClearSense's commands under a memory limit: `python -m tests.support.memory_limit < commands.json`.

The input is a JSON list of commands, each a list of its name and arguments. Besides the management commands, there are
`load-bundle` and `load-model`. The last line on standard error is a JSON list with the result of each command.
"""

import io
import json
import resource
import sys
from importlib import import_module
from pathlib import Path

import django
import psutil
from django.core.management import CommandError, call_command

from providers.base import ProviderError
from providers.bundle import Bundle
from providers.model import Model

MAX_EXTRA_MEMORY_BYTES = 512 * 2**20
"""The address space that the commands may use beyond that of the loaded libraries."""
PRELOADED_MODULES = ("clearsense.urls", "openpyxl", "trafilatura", "wn")


def run_command(name, *arguments):
    """Run the command `name`. Return its error message, or "accepted" if it succeeds."""
    try:
        if name == "load-bundle":
            Bundle.load(*arguments)
        elif name == "load-model":
            Model.from_bytes(Path(*arguments).read_bytes())
        else:
            call_command(name, *arguments, stdout=io.StringIO())
    except (CommandError, ProviderError) as error:
        return str(error)
    return "accepted"


def main():
    django.setup()
    for module_name in PRELOADED_MODULES:
        import_module(module_name)
    limit_bytes = psutil.Process().memory_info().vms + MAX_EXTRA_MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit_bytes, limit_bytes))
    results = [run_command(*command) for command in json.load(sys.stdin)]
    json.dump(results, sys.stderr)


if __name__ == "__main__":
    main()
