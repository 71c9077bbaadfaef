"""Showing the errors of a service on the form whose data caused them, or on the next page."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from labeling.core.exceptions import UserError


@contextmanager
def add_errors_to_form(form: forms.BaseForm) -> Iterator[None]:
    """Catch a `ValidationError` or `UserError` from the block, and add it to the errors of `form`.

    An error for a field that `form` has appears next to that field, and any other above the form.
    """
    try:
        yield
    except ValidationError as error:
        for field_name, field_errors in error.update_error_dict({}).items():
            form.add_error(field_name if field_name in form.fields else None, ValidationError(field_errors))
    except UserError as error:
        form.add_error(None, str(error))


@contextmanager
def show_errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Catch a `ValidationError` or `UserError` from the block, and show it at the top of the next page."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    except UserError as error:
        messages.error(request, str(error))
