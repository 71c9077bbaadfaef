"""Generation of the OpenAPI document, and the conversion of msgspec structs to its components."""

from typing import Annotated, Literal

import msgspec
from django.core.management import call_command

from clearsense.api.schema import StructExtension


class SampleRequest(msgspec.Struct):
    """A docstring for developers, which is not published."""

    choice: int | Literal["skip"]
    row_id: Annotated[int, msgspec.Meta(ge=1, lt=100)] = msgspec.field(name="id")
    text: Annotated[str | None, msgspec.Meta(description="Any text.", extra_json_schema={"maxLength": 5})] = None
    weights: list[float] | None = None
    size: Literal["small"] | None = None


def test_the_openapi_document_is_valid(db, tmp_path):
    schema_path = tmp_path / "schema.yaml"
    call_command("spectacular", validate=True, fail_on_warn=True, file=schema_path)
    assert "/api/v1/predict/batch" in schema_path.read_text()


def test_a_struct_is_converted_to_openapi_3_0():
    assert StructExtension(SampleRequest).map_serializer(auto_schema=None, direction="request") == {
        "type": "object",
        "properties": {
            "choice": {"oneOf": [{"type": "integer"}, {"type": "string", "enum": ["skip"]}]},
            "id": {"type": "integer", "minimum": 1, "maximum": 100, "exclusiveMaximum": True},
            "text": {"type": "string", "nullable": True, "description": "Any text.", "maxLength": 5},
            "weights": {"type": "array", "items": {"type": "number", "format": "double"}, "nullable": True},
            "size": {"type": "string", "enum": ["small", None], "nullable": True},
        },
        "required": ["choice", "id"],
    }
