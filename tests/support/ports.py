"""Ports for the servers that tests start."""

import socket


def find_free_port():
    """Return a TCP port on loopback that no process is listening on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
