"""Ports on loopback for servers that a test starts."""

import socket
from contextlib import suppress

# Below the range from which the kernel picks, so no other connection takes one before its server listens.
_PORTS = range(20_000, 30_000)
_reservations: list[socket.socket] = []


def reserve_port() -> int:
    """No other test gets it while this process lives: each reservation is the name of an abstract socket."""
    reservation = socket.socket(socket.AF_UNIX)
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            reservation.bind(f"\0planeyard-test-port-{port}")
            _reservations.append(reservation)
            return port
    raise AssertionError("every port is taken")
