"""API views for users and API tokens. Their docstrings are the descriptions in the OpenAPI document."""

from typing import cast

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clearsense.api.serializers.accounts import (
    InvitationSerializer,
    IssuedTokenSerializer,
    PersonSerializer,
    PersonWithLinkSerializer,
    TokenSerializer,
)
from clearsense.api.serializers.base import validate_data
from clearsense.links import build_password_link
from labeling.accounts.models import Role, Token, User
from labeling.accounts.services import invite_user, issue_token, set_user_active

NO_STORE_HEADERS = {"Cache-Control": "no-store"}  # for responses that contain a secret


class UserViewSet(viewsets.ReadOnlyModelViewSet):
    """Editors and admins, ordered by username."""

    queryset = User.objects.exclude(role=Role.CLIENT).order_by("username")
    serializer_class = PersonSerializer
    filterset_fields = ["username", "role", "is_active"]

    @extend_schema(request=InvitationSerializer, responses={201: PersonWithLinkSerializer})
    def create(self, request: Request) -> Response:
        """Invite a person, and return the link at which they choose a password."""
        invitation = validate_data(InvitationSerializer, request.data)
        user = invite_user(invitation["username"], invitation["role"])
        return self._build_link_response(user, status=201)

    @extend_schema(request=None, responses=PersonWithLinkSerializer)
    @action(detail=True, methods=["post"], url_path="link", url_name="link")
    def create_password_link(self, request: Request, pk: str) -> Response:
        """Return a link at which the person chooses a new password."""
        return self._build_link_response(self.get_object(), status=200)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="deactivate", url_name="deactivate")
    def deactivate_person(self, request: Request, pk: str) -> Response:
        """Deactivate the person, who can then neither log in nor use their tokens. Their judgments are kept."""
        return self._set_person_active(is_active=False)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="restore", url_name="restore")
    def restore_person(self, request: Request, pk: str) -> Response:
        """Reactivate a deactivated person."""
        return self._set_person_active(is_active=True)

    def _build_link_response(self, user: User, status: int) -> Response:
        """Return a response with `user` and a new password link."""
        body = PersonSerializer(user).data | {"link": build_password_link(self.request, user)}
        return Response(body, status, headers=NO_STORE_HEADERS)

    def _set_person_active(self, is_active: bool) -> Response:
        """Activate or deactivate the user that the URL names, and return a response with that user."""
        user = self.get_object()
        set_user_active(user, is_active, acting_user=cast(User, self.request.user))
        return Response(PersonSerializer(user).data)


class TokenViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """API tokens. Deleting one revokes it."""

    queryset = Token.objects.select_related("user")
    serializer_class = TokenSerializer
    filterset_fields = ["user__username"]

    @extend_schema(
        responses={201: IssuedTokenSerializer},
        examples=[OpenApiExample("Search", {"username": "search", "scopes": ["predict"]}, request_only=True)],
    )
    def create(self, request: Request) -> Response:
        """Create a token. Its secret appears only in this response."""
        values = validate_data(TokenSerializer, request.data)
        secret = issue_token(
            username=values["user"]["username"],
            role=values["user"].get("role"),
            scopes=values.get("scopes"),
            rate_limit=values.get("rate_limit"),
        )
        token = Token.objects.get(digest=Token.hash_secret(secret))
        return Response({"id": token.pk, "token": secret}, 201, headers=NO_STORE_HEADERS)
