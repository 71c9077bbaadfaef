"""Login throttling with django-axes, which counts failed attempts in the database, so across all processes."""

from ipaddress import ip_address
from typing import Any

from axes.backends import AxesStandaloneBackend
from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.http import HttpRequest


class Backend(AxesStandaloneBackend, ModelBackend):
    """An authentication backend that checks for a lockout and then checks the password.

    With two separate backends, every call of `login` would have to name one. Sessions store this class's import path,
    so renaming it logs everyone out.
    """

    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> Any:
        if request:
            AxesStandaloneBackend.authenticate(self, request, username, password, **kwargs)  # raises during a lockout
        return ModelBackend.authenticate(self, request, username, password, **kwargs)


def get_client_address(request: HttpRequest) -> str | None:
    """Return the IP address that `request` came from, or None if it is malformed.

    With `settings.HTTPS`, requests pass through a reverse proxy, which appends the address to X-Forwarded-For. The
    client may have forged any earlier entry.
    """
    address = ""
    if settings.HTTPS:
        address = request.headers.get("X-Forwarded-For", "").split(",")[-1].strip()
    try:
        return str(ip_address(address or request.META.get("REMOTE_ADDR", "")))
    except ValueError:
        return None
