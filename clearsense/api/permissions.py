"""Authorization of API calls by the user's role and the token's scopes."""

from typing import Any, cast

from rest_framework.exceptions import PermissionDenied
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from labeling.accounts.models import Role, Token, TokenScope


class HasRole(BasePermission):
    """Allows every call to admins, and to other roles the calls that the view's optional attributes permit.

    - `roles`: the roles that may use every method.
    - `read_roles`: the roles that may use GET, HEAD and OPTIONS.
    - `scope`: the scope that a token needs, whatever its role. The default is "read" or "write", by method.
    """

    message = "Your role does not allow this call."

    def has_permission(self, request: Request, view: Any) -> bool:
        is_read_only = request.method in SAFE_METHODS
        token = cast(object, request.auth)  # DRF's stubs assume its own token model
        if isinstance(token, Token):
            default_scope = TokenScope.READ if is_read_only else TokenScope.WRITE
            required_scope = getattr(view, "scope", None) or default_scope
            if required_scope not in token.scopes:
                raise PermissionDenied(f"This token lacks the scope “{required_scope}”.")
        role = getattr(request.user, "role", None)  # an anonymous user has none
        return (
            role == Role.ADMIN
            or role in getattr(view, "roles", ())
            or (is_read_only and role in getattr(view, "read_roles", ()))
        )
