"""A base class for forms that detect changes made since their page was loaded."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from django import forms

from labeling.core.stale_writes import FieldValues, StaleWriteError


class LoadedValuesForm(forms.Form):
    """Carries the edited object's values, as they were when the page was loaded, in a hidden field.

    Set its initial value, and pass `cleaned_data["loaded_values"]` to the service inside `handle_stale_write`.
    """

    loaded_values = forms.JSONField(widget=forms.HiddenInput, required=False)

    def clean_loaded_values(self) -> FieldValues | None:
        loaded_values = self.cleaned_data["loaded_values"]
        return loaded_values if isinstance(loaded_values, dict) else None

    @contextmanager
    def handle_stale_write(self) -> Iterator[None]:
        """Show a `StaleWriteError` from the block above the form, which a second submission then saves."""
        try:
            yield
        except StaleWriteError as error:
            self.add_error(None, f"{error} Save again to replace that with what this form shows.")
            data = self.data.copy()  # type: ignore[attr-defined]
            data[self.add_prefix("loaded_values")] = json.dumps(error.stored_values)
            self.data = data
