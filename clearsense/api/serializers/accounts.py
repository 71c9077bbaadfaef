"""Serializers for users and API tokens."""

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from clearsense.api.schema import add_request_example
from clearsense.api.serializers.base import StrictModelSerializer, StrictSerializer
from labeling.accounts.models import Role, Token, TokenScope, User


class PersonSerializer(serializers.ModelSerializer):
    """An editor or an admin."""

    # Declared to omit the model's pattern, whose \w would match only ASCII in an OpenAPI document.
    username = serializers.CharField()

    class Meta:
        model = User
        fields = ["id", "username", "role", "is_active", "last_login"]


@extend_schema_serializer(component_name="Invited")
class PersonWithLinkSerializer(PersonSerializer):
    """An editor or an admin, with a link at which they set a password."""

    link = serializers.CharField(help_text="Send it to the person, who chooses a password there. It works once.")

    class Meta(PersonSerializer.Meta):
        fields = [*PersonSerializer.Meta.fields, "link"]


@add_request_example(username="night-shift", role="editor")
class InvitationSerializer(StrictSerializer):
    """The name and role of a person to invite."""

    username = serializers.CharField(max_length=150)
    role = serializers.ChoiceField([Role.EDITOR.value, Role.ADMIN.value], default=Role.EDITOR.value)


class TokenSerializer(StrictModelSerializer):
    """An API token, without its secret."""

    username = serializers.CharField(source="user.username", help_text="A new name creates a user.")
    role = serializers.ChoiceField(Role.choices, source="user.role", required=False, help_text="Default: client.")
    scopes = serializers.ListField(child=serializers.ChoiceField(TokenScope.choices), required=False, min_length=1)
    last_used_at = serializers.DateTimeField(read_only=True, allow_null=True, help_text="To the minute.")

    class Meta:
        model = Token
        fields = ["id", "prefix", "username", "role", "scopes", "rate_limit", "created_at", "last_used_at"]


class IssuedTokenSerializer(serializers.Serializer):
    """The id and the secret of a new API token."""

    id = serializers.IntegerField()
    token = serializers.CharField()
