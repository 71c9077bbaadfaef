"""Sending one HTTP request, with limits on time and size and a guard against private addresses.

Redirects are not followed here, so that the caller can validate each target.
"""

import socket
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib.metadata import version
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests_hardened.ip_filter import InvalidIPAddress  # type: ignore[import-untyped]
from requests_hardened.ip_filter_adapter import IPFilterAdapter  # type: ignore[import-untyped]

from labeling.accounts.models import SiteSettings
from labeling.core.exceptions import UserError
from labeling.crawling.exceptions import FetchError, SkippedError

PRODUCT_TOKEN = "ClearSense"
"""The crawler's name in the User-Agent header and in robots.txt rules."""
CONNECT_TIMEOUT_SECONDS = 10.0
RESPONSE_TIMEOUT_SECONDS = 30.0
MAX_RETRY_AFTER_SECONDS = 6 * 3600
_READ_CHUNK_BYTES = 2**16
_PRODUCT_VERSION = version("clearsense")
# Deprecated IPv6 ranges, site-local and IPv4-compatible, that requests-hardened does not treat as private.
_EXTRA_PRIVATE_NETWORKS = (ip_network("fec0::/10"), ip_network("::/96"))


class FetchResponse(NamedTuple):
    """An HTTP response whose connection has been closed."""

    status: int
    headers: Mapping[str, str]
    body: bytes = b""
    """The decompressed body. It is read only if the status is 2xx."""
    is_truncated: bool = False
    """Whether the body exceeded the size limit, and `body` is only its start."""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_transient_error(self) -> bool:
        """Whether the status is 408, 429 or 5xx, after which a retry may succeed."""
        return self.status in (408, 429) or self.status >= 500

    @property
    def media_type(self) -> str:
        """The lower-case Content-Type, without parameters such as the charset."""
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    @property
    def retry_after_seconds(self) -> float:
        """The delay in the Retry-After header, at most `MAX_RETRY_AFTER_SECONDS`; 0 if it is missing or invalid."""
        try:
            seconds = urllib3.Retry().parse_retry_after(self.headers.get("Retry-After", "0"))
        except urllib3.exceptions.InvalidHeader, ValueError, OverflowError:
            return 0
        return min(seconds, MAX_RETRY_AFTER_SECONDS)


def build_user_agent() -> str:
    """Return the User-Agent header, which includes the operator's contact. Raises `UserError` if none is set."""
    contact = SiteSettings.load().get_effective_value("contact")
    if not contact:
        raise UserError(
            "Web sources need a contact, so that sites can reach you. "
            "Give an email address under Sources, or set CLEARSENSE_CONTACT.",
            "no_contact",
        )
    return f"{PRODUCT_TOKEN}/{_PRODUCT_VERSION} ({contact}) requests/{requests.__version__}"


class _NoRedirectSession(requests.Session):
    """A session that treats a redirect like any other response."""

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Return None. Otherwise requests reads a redirect's whole body, even with `allow_redirects=False`."""


class _DeadlineAdapter(HTTPAdapter):
    """An adapter for one request, which shuts down the socket `RESPONSE_TIMEOUT_SECONDS` after connecting.

    A read timeout is not enough, because it restarts with every byte that a slow server sends.
    """

    deadline_exceeded = False
    _timer: threading.Timer | None = None

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        """Return the connection pool, modified to start the timer when it opens a connection."""
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        connection_class = pool.ConnectionCls

        def connect_and_start_timer(**connection_options: Any) -> Any:
            connection = connection_class(**connection_options)
            connection.connect()
            self._timer = threading.Timer(RESPONSE_TIMEOUT_SECONDS, self._abort_connection, [connection.sock])
            self._timer.daemon = True
            self._timer.start()
            return connection

        pool.ConnectionCls = connect_and_start_timer
        return pool

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        super().close()

    def _abort_connection(self, connection_socket: socket.socket) -> None:
        """Shut down `connection_socket`, which ends any read that is blocked on it."""
        self.deadline_exceeded = True
        with suppress(OSError):
            connection_socket.shutdown(socket.SHUT_RDWR)


class _PublicAddressAdapter(IPFilterAdapter, _DeadlineAdapter):
    """A `_DeadlineAdapter` that raises `InvalidIPAddress` for a host with a private address.

    It connects to the same IP address that it checked, which prevents DNS rebinding.
    """

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        """Resolve and check the host as `IPFilterAdapter` does, and also reject `_EXTRA_PRIVATE_NETWORKS`."""
        host_parameters, pool_options = super().build_connection_pool_key_attributes(*args, **kwargs)
        address = ip_address(host_parameters["host"].strip("[]"))
        if any(address in network for network in _EXTRA_PRIVATE_NETWORKS):
            raise InvalidIPAddress(address)
        return host_parameters, pool_options


def send_get_request(
    url: str,
    user_agent: str,
    max_bytes: int,
    *,
    params: Mapping[str, Any] | None = None,
    media_types: Collection[str] | None = None,
    allow_private: bool = False,
) -> FetchResponse:
    """Send a GET request for `url` with the query `params`, and read up to `max_bytes` of the response body.

    Raises `FetchError` for a network failure, or if `media_types` is given and lacks the type of the body. Raises
    `SkippedError` for a private address unless `allow_private` is set. It makes no query, so any thread may call it.
    """
    adapter = _create_adapter(url, allow_private)
    timeout = (CONNECT_TIMEOUT_SECONDS, RESPONSE_TIMEOUT_SECONDS)
    timeout_error = FetchError("took too long to answer", is_transient=True)
    try:
        with (
            _create_session(adapter, user_agent) as session,
            session.get(url, params=params, timeout=timeout, stream=True, allow_redirects=False) as stream,
        ):
            response = _read_response(stream, max_bytes, media_types)
    except InvalidIPAddress as error:
        raise SkippedError("is on a private address that CLEARSENSE_ALLOW_HOSTS does not list") from error
    except requests.exceptions.ContentDecodingError as error:
        raise FetchError("sent a damaged reply") from error
    except ValueError as error:
        raise FetchError("is not a valid web address") from error
    except (OSError, urllib3.exceptions.HTTPError) as error:
        if adapter.deadline_exceeded or isinstance(error, requests.Timeout):
            raise timeout_error from error
        if isinstance(error, requests.exceptions.SSLError):
            raise FetchError("offered no secure connection that could be verified", is_transient=True) from error
        raise FetchError("could not be reached", is_transient=True) from error
    if adapter.deadline_exceeded:  # without a Content-Length, an aborted body looks complete
        raise timeout_error
    return response


def _create_adapter(url: str, allow_private: bool) -> _DeadlineAdapter:
    """Return the adapter for one request to `url`. It rejects private addresses unless `allow_private` is set."""
    if allow_private:
        return _DeadlineAdapter()
    return _PublicAddressAdapter(is_https_proto=url.lower().startswith("https:"))  # type: ignore[call-arg]


def _create_session(adapter: HTTPAdapter, user_agent: str) -> requests.Session:
    """Return a session that sends every request through `adapter` and ignores the environment."""
    session = _NoRedirectSession()
    session.trust_env = False  # a proxy would bypass the address guard, and .netrc contains passwords
    session.headers["User-Agent"] = user_agent
    session.mount("http://", adapter)
    session.mount("https://", adapter)
    return session


def _read_response(stream: requests.Response, max_bytes: int, media_types: Collection[str] | None) -> FetchResponse:
    """Read the status and headers of `stream` and, if it is a success, up to `max_bytes` of its body."""
    response = FetchResponse(stream.status_code, stream.headers)
    if not response.is_success:
        return response
    if media_types is not None and response.media_type not in media_types:
        raise FetchError("is not a text page")
    body = bytearray()
    for chunk in stream.iter_content(_READ_CHUNK_BYTES):
        body += chunk
        if len(body) > max_bytes:
            break
    return response._replace(body=bytes(body[:max_bytes]), is_truncated=len(body) > max_bytes)
