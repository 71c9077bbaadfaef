"""Authentication of API calls by bearer token."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.request import Request

from labeling.accounts.models import Token, User
from labeling.accounts.services import get_active_token
from labeling.accounts.throttling import rate_limiter


class BearerAuthentication(BaseAuthentication):
    """Authenticates the header `Authorization: Bearer SECRET`, and enforces the token's rate limit."""

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        try:
            token = get_active_token(Token.hash_secret(secret.strip()))
        except Token.DoesNotExist:
            raise AuthenticationFailed("This token is unknown or has been revoked.") from None
        if retry_after_seconds := rate_limiter.count_call(token):
            raise Throttled(retry_after_seconds, f"This token allows {token.rate_limit:,} calls a minute.")
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerAuthenticationExtension(OpenApiAuthenticationExtension):
    """Describes `BearerAuthentication` in the OpenAPI document."""

    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "Make one with `clearsense token USER`."}
