"""Optimistic concurrency control: refusing a write from a page that was loaded before someone else's change."""

from django.utils.text import Truncator

from labeling.core.exceptions import UserError

MAX_QUOTED_CHARS = 200

type FieldValues = dict[str, str]
"""The editable values of an object as text, by the words that name each in a sentence."""


class StaleWriteError(UserError):
    """An object has changed since the user's page was loaded. `stored_values` is its present state."""

    def __init__(self, message: str, stored_values: FieldValues) -> None:
        super().__init__(message, "conflict")
        self.stored_values = stored_values


def reject_stale_write(subject: object, loaded_values: FieldValues | None, stored_values: FieldValues) -> None:
    """Raise `StaleWriteError`, naming each change to `subject`, if `stored_values` differ from `loaded_values`.

    A caller that has no `loaded_values`, such as a program that sends only the fields to change, is never refused.
    """
    if loaded_values is None:
        return
    changes = [
        f"The {name} is now {_quote_value(value)}."
        for name, value in stored_values.items()
        if loaded_values.get(name, value) != value
    ]
    if changes:
        message = f"“{subject}” was changed after this page was loaded, so nothing was saved. {' '.join(changes)}"
        raise StaleWriteError(message, stored_values)


def _quote_value(value: str) -> str:
    return f"“{Truncator(value).chars(MAX_QUOTED_CHARS)}”" if value else "empty"
