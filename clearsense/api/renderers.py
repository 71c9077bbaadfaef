"""Rendering of JSON responses with msgspec, which is several times faster than the standard library."""

from typing import Any

import msgspec
import numpy as np
from rest_framework.renderers import BaseRenderer


def _convert_to_builtin(value: object) -> object:
    """Convert what msgspec cannot encode: a NumPy scalar to a Python number, and anything else to its text."""
    return value.item() if isinstance(value, np.generic) else str(value)


class MsgspecRenderer(BaseRenderer):
    """Renders the response data as JSON, and None as an empty body."""

    media_type = "application/json"
    format = "json"
    charset = None
    _encoder = msgspec.json.Encoder(enc_hook=_convert_to_builtin)

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else self._encoder.encode(data)
