"""Helpers that describe request bodies in the OpenAPI document: their examples, and msgspec structs."""

from collections.abc import Callable
from typing import Any

import msgspec
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import build_choice_field
from drf_spectacular.utils import Direction, OpenApiExample, extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from labeling.serving.models import Mode

type Schema = dict[str, Any]


def add_request_example(media_type: str = "application/json", /, **body: Any) -> Callable:
    """Return a decorator that gives a serializer an example request, with the fields `body`, in `media_type`."""
    example = OpenApiExample("Example", body, request_only=True, media_type=media_type)
    return extend_schema_serializer(examples=[example])


def document_struct(struct_type: type[msgspec.Struct], component_name: str) -> type[msgspec.Struct]:
    """Name the OpenAPI component of `struct_type`, and return `struct_type` for use as `extend_schema(request=...)`.

    drf-spectacular appends "Request" to `component_name`. Each field's description and constraints come from its
    `msgspec.Meta`.
    """
    return extend_schema_serializer(component_name=component_name)(struct_type)


class StructListField(serializers.ListField):
    """Documents a list of `struct_type` inside a serializer. It cannot validate or render one."""

    def __init__(self, struct_type: type[msgspec.Struct], **options: Any) -> None:
        @extend_schema_field(struct_type)  # type: ignore[arg-type]  # `StructExtension` handles it
        class StructField(serializers.Field):
            pass

        super().__init__(child=StructField(), **options)


class StructExtension(OpenApiSerializerExtension):
    """Lets a `msgspec.Struct` take the place of a serializer in the document. Nested structs are not supported."""

    target_class = msgspec.Struct
    match_subclasses = True

    def map_serializer(self, auto_schema: AutoSchema, direction: Direction) -> Schema:
        _, components = msgspec.json.schema_components([self.target])
        (struct_schema,) = components.values()
        properties = {name: _convert_to_openapi(schema) for name, schema in struct_schema["properties"].items()}
        openapi_schema = {"type": "object", "properties": properties}
        if struct_schema["required"]:  # OpenAPI 3.0 forbids an empty list
            openapi_schema["required"] = sorted(struct_schema["required"])
        return openapi_schema


def _convert_to_openapi(json_schema: Schema) -> Schema:
    """Convert a field's JSON Schema 2020-12, which msgspec generates, to OpenAPI 3.0 as DRF's fields would have it."""
    schema = dict(json_schema)
    if schema.get("default") is None:
        schema.pop("default", None)
    if "anyOf" in schema:
        union_schema = _convert_union(schema.pop("anyOf"))
        return union_schema | schema
    if "enum" in schema:
        return _convert_string_enum(schema.pop("enum")) | schema
    if "items" in schema:
        schema["items"] = _convert_to_openapi(schema["items"])
    if schema.get("type") == "number":
        schema["format"] = "double"
    # In OpenAPI 3.0, an exclusive bound is a flag next to the inclusive one.
    for exclusive_keyword, keyword in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive_keyword in schema:
            schema[keyword] = schema[exclusive_keyword]
            schema[exclusive_keyword] = True
    return schema


def _convert_union(member_schemas: list[Schema]) -> Schema:
    """Return the OpenAPI 3.0 schema of a union, in which a null member becomes `nullable`."""
    members = [_convert_to_openapi(member) for member in member_schemas if member != {"type": "null"}]
    schema: Schema = members[0] if len(members) == 1 else {"oneOf": members}
    is_nullable = len(members) < len(member_schemas)
    if is_nullable:
        schema["nullable"] = True
        if "enum" in schema:
            schema["enum"] = [*schema["enum"], None]
    return schema


def _convert_string_enum(values: list[str]) -> Schema:
    """Return the schema of a `Literal` of strings. One that has the values of `Mode` also gets its labels."""
    if set(values) == set(Mode.values):
        return build_choice_field(serializers.ChoiceField(Mode.choices))
    return {"type": "string", "enum": values}
