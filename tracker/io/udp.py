"""Datagrams to one address that the user named."""

import socket
from collections.abc import Callable
from typing import Any

from tracker.errors import OutputError


class Destination:
    """Sending never waits and never fails: a receiver may come and go, and a recording must outlast the network."""

    def __init__(self, host: str, port: int, say: Callable[[str], None]) -> None:
        """`say` is told of the first datagram that cannot be sent."""
        self._name, self._say, self._has_failed = f"{host}:{port}", say, False
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
            # Most receivers listen on IPv4 alone, while "localhost" may name ::1 first.
            family, kind, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
            self._socket = socket.socket(family, kind)
        except (OSError, UnicodeError) as error:
            raise OutputError(f"{self._name}: no such host can be reached ({error})") from error
        self._address: Any = address
        self._socket.setblocking(False)

    def send(self, datagram: bytes) -> None:
        try:
            self._socket.sendto(datagram, self._address)
        except OSError as error:
            if not self._has_failed:
                self._say(f"{self._name}: cannot send ({error.strerror}); tracking goes on")
            self._has_failed = True

    def close(self) -> None:
        self._socket.close()
