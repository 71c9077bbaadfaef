"""Authorization of pages by the user's role."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.template.loader import render_to_string
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from clearsense.web.shortcuts import get_local_referer
from labeling.accounts.models import Role

type ViewFunction = Callable[..., HttpResponseBase]


def allow_roles(*roles: str) -> Callable[[ViewFunction], ViewFunction]:
    """Return a decorator that restricts a view to users with one of `roles`. `Role.EDITOR` also admits admins.

    Anonymous users are redirected to the login page, and users with another role get status 403. The decorated view
    has the allowed roles as its attribute `roles`.
    """
    allowed_roles = frozenset(roles)
    if Role.EDITOR in allowed_roles:
        allowed_roles |= {Role.ADMIN}

    def decorate_view(view: ViewFunction) -> ViewFunction:
        @wraps(view)
        def call_view_if_allowed(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _redirect_to_login(request)
            if request.user.role not in allowed_roles:
                raise PermissionDenied
            response = view(request, *args, **kwargs)
            if isinstance(response, HttpResponseNotAllowed):  # Django's has no content
                response.content = render_to_string("405.html")
            return response

        call_view_if_allowed.roles = allowed_roles  # type: ignore[attr-defined]
        return call_view_if_allowed

    return decorate_view


def _redirect_to_login(request: HttpRequest) -> HttpResponseBase:
    """Send an anonymous user to the login page. After a POST, the login leads back to the page of the form."""
    next_url = request.get_full_path()
    if request.method == "POST":
        messages.error(request, "Your login had ended, so nothing was saved. Log in, and try again.")
        next_url = get_local_referer(request) or reverse("home")  # the form's action may accept no GET
    if "HX-Request" in request.headers:  # htmx would follow a redirect and swap in the login page
        return HttpResponseClientRefresh()
    return redirect_to_login(next_url)
