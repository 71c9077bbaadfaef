"""Parsing of JSON requests with msgspec, which is several times faster than the standard library."""

from collections.abc import Mapping
from typing import IO, Any

import msgspec
from django.conf import settings
from rest_framework.exceptions import ParseError
from rest_framework.parsers import BaseParser

from labeling.core.limits import MEGABYTE, TooLargeError, decode_json_object


class MsgspecParser(BaseParser):
    """Parses a body that is a JSON object of at most `DATA_UPLOAD_MAX_MEMORY_SIZE` bytes."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping | None = None) -> Any:
        max_bytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(max_bytes + 1)
        if len(body) > max_bytes:
            raise TooLargeError(f"The body is larger than {max_bytes // MEGABYTE} MB. Send it in parts.")
        try:
            return decode_json_object(body)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ParseError(f"The body must be a JSON object in UTF-8: {error}") from error
