"""The guard against private addresses. DNS and connections are stubbed, so no real socket is opened."""

import io
import socket
from datetime import timedelta

import pytest
from django.utils import timezone

from labeling.crawling.models import RobotsFile
from tests.support.crawling import fetch_pages

PUBLIC_ADDRESS = "93.184.216.34"


class RedirectingSocket:
    """A stub socket that discards the request and responds with a redirect to inner.example."""

    def makefile(self, *arguments):
        return io.BytesIO(b"HTTP/1.0 302 Found\r\nLocation: http://inner.example/\r\n\r\n")

    def _do_nothing(self, *arguments):
        pass

    settimeout = sendall = close = shutdown = _do_nothing


class StubNetwork:
    """Resolves host names from `address_by_name`, and records each connection in `connected_addresses`."""

    def __init__(self):
        self.address_by_name = {"outer.example": PUBLIC_ADDRESS}
        self.connected_addresses = []

    def resolve_name(self, name, port, **options):
        """Stand in for `socket.getaddrinfo`. An IP address resolves to itself."""
        address = self.address_by_name.get(name, name)
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port))]

    def create_connection(self, address_and_port, *arguments, **options):
        address, _ = address_and_port
        self.connected_addresses.append(address)
        return RedirectingSocket()


@pytest.fixture
def network(db, settings, monkeypatch):
    """The installed `StubNetwork`. The robots.txt files of its two hosts are cached and allow everything."""
    settings.CONTACT = "ops@example.org"
    settings.FETCHABLE_PRIVATE_HOSTS = []
    stub_network = StubNetwork()
    monkeypatch.setattr(socket, "getaddrinfo", stub_network.resolve_name)
    monkeypatch.setattr("urllib3.util.connection.create_connection", stub_network.create_connection)
    for origin in ("http://outer.example:80", "http://inner.example:80"):
        RobotsFile.objects.create(origin=origin, expires_at=timezone.now() + timedelta(days=1))
    return stub_network


@pytest.mark.parametrize(
    "private_address",
    ["127.0.0.1", "10.0.0.1", "169.254.1.1", "100.64.0.1", "224.0.0.1", "::1", "::ffff:10.0.0.1", "fec0::1", "::a00:1"],
)
def test_redirect_to_a_private_address_opens_no_second_connection(network, private_address):
    network.address_by_name["inner.example"] = private_address
    [page] = fetch_pages("http://outer.example/")
    assert "private address" in page.problem
    assert network.connected_addresses == [PUBLIC_ADDRESS]


@pytest.mark.parametrize(
    "url", ["http://me:secret@outer.example/", "http://outer.example:25/", "ftp://outer.example", ""]
)
def test_disallowed_url_is_rejected_without_a_connection(network, url):
    [page] = fetch_pages(url)
    assert page.problem
    assert network.connected_addresses == []
