"""Parsing URLs, and rejecting those that the crawler must not fetch."""

import re
from typing import NamedTuple
from urllib.parse import urljoin

from django.conf import settings
from urllib3.util import parse_url

from labeling.crawling.exceptions import SkippedError

MAX_URL_CHARS = 2000
DEFAULT_PORT_BY_SCHEME = {"http": 80, "https": 443}
ALLOWED_PORTS = (80, 443, 8000, 8080, 8443)

# Captures the host name after an optional scheme, user name and "www.".
_SITE_NAME_PATTERN = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(?:www\.)?([^/:?#]*)")


class ValidatedUrl(NamedTuple):
    """An absolute URL that passed `validate_url`."""

    url: str
    """The normalized URL, without its fragment."""
    origin: str
    """The scheme, host and port, which share one robots.txt."""
    host: str
    """The name under which requests are throttled. It includes the port if the host is allowlisted."""
    is_allowlisted: bool
    """Whether CLEARSENSE_ALLOW_HOSTS lists the host, so that it may have a private address and any port."""


def validate_url(url: str, base_url: str = "") -> ValidatedUrl:
    """Resolve `url` against `base_url` and check its scheme, length, credentials and port, or raise `SkippedError`.

    This uses the parser of urllib3, which also makes the connection, so that the two cannot see different hosts.
    The IP address is checked later, in `transport`.
    """
    try:
        parts = parse_url(urljoin(base_url, url.strip()))._replace(fragment=None)
    except ValueError as error:
        raise SkippedError("is not a valid web address") from error
    if parts.scheme not in DEFAULT_PORT_BY_SCHEME or not parts.host or len(parts.url) > MAX_URL_CHARS:
        raise SkippedError("is not a valid web address")
    if parts.auth:
        raise SkippedError("has a user name in its address")

    port = DEFAULT_PORT_BY_SCHEME[parts.scheme] if parts.port is None else parts.port
    host_and_port = f"{parts.host}:{port}"
    is_allowlisted = _is_allowlisted(parts.host, port)
    if not is_allowlisted and port not in ALLOWED_PORTS:
        raise SkippedError(f"is on {host_and_port}, an unusual port that CLEARSENSE_ALLOW_HOSTS does not list")
    return ValidatedUrl(
        url=parts.url,
        origin=f"{parts.scheme}://{host_and_port}",
        host=host_and_port if is_allowlisted else parts.host,
        is_allowlisted=is_allowlisted,
    )


def _is_allowlisted(host: str, port: int) -> bool:
    """Return whether CLEARSENSE_ALLOW_HOSTS lists `host`, either with `port` or with no port."""
    allowlist = {entry.strip().lower() for entry in settings.FETCHABLE_PRIVATE_HOSTS}
    unbracketed_host = host.strip("[]")  # URLs enclose an IPv6 address in brackets
    return f"{host}:{port}" in allowlist or host in allowlist or unbracketed_host in allowlist


def get_site_name(url: str) -> str:
    """Return the lower-case host name of `url`, without "www.". `url` need not be valid or have a scheme."""
    match = _SITE_NAME_PATTERN.match(url.lower())
    return match[1] if match else ""
