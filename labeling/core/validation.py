"""Validation of decoded JSON input, with failures raised as `UserError`."""

import msgspec

from labeling.core.exceptions import UserError
from providers.answering import MAX_TEXT_LENGTH


def convert_to_struct[StructType: msgspec.Struct](data: object, struct_type: type[StructType]) -> StructType:
    """Validate `data` against the fields of `struct_type`, and return it as an instance of that type."""
    try:
        return msgspec.convert(data, struct_type)
    except msgspec.ValidationError as error:
        raise UserError(str(error)) from error


def check_text_length(field_name: str, text: str, max_length: int = MAX_TEXT_LENGTH) -> None:
    """Raise a `UserError` that names `field_name` if `text` has more than `max_length` characters."""
    if len(text) > max_length:
        raise UserError(f"The {field_name} has more than {max_length:,} characters. Send a shorter one.", "too_large")
