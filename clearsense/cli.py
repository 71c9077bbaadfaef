"""The `clearsense` command, which runs Django's management commands."""

import os
import sys
from importlib.metadata import version
from io import TextIOWrapper

from django.core.management import ManagementUtility, get_commands, load_command_class


class ClearSenseUtility(ManagementUtility):
    """Django's command dispatcher, with a shorter help text."""

    def main_help_text(self, commands_only: bool = False) -> str:
        """Return the usage text with ClearSense's own commands, omitting Django's, such as `flush`."""
        if commands_only:
            return super().main_help_text(commands_only)
        command_names = sorted(name for name, app_name in get_commands().items() if app_name == "clearsense")
        command_list = "\n".join(f"  {name:10}{_get_command_summary(name)}" for name in command_names)
        return f"usage: clearsense COMMAND [options]\n\n{command_list}\n\nFor its options: clearsense COMMAND --help"


def _get_command_summary(command_name: str) -> str:
    """Return the first sentence of the command's help text, without its full stop."""
    first_sentence, _, _ = load_command_class("clearsense", command_name).help.partition(". ")
    return first_sentence.rstrip(".")


def main() -> None:
    """Run the management command that `sys.argv` names."""
    # The matrices are small, and idle BLAS threads would busy-wait on the cores that the encoder needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "clearsense.settings")
    if isinstance(sys.stdout, TextIOWrapper):
        # In an ASCII terminal, printing a summary would otherwise fail after the work is done.
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.argv[1:] in (["--version"], ["version"]):  # Django would print its own version
        sys.stdout.write(f"ClearSense {version('clearsense')}\n")
    else:
        ClearSenseUtility().execute()
