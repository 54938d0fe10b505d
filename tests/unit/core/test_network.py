from ipaddress import ip_address, ip_network

import pytest

from planeyard_core.network import is_allowed_target

PRIVATE = (
    "0.0.0.0 127.0.0.2 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 192.0.0.100 224.0.0.1 255.255.255.255"
)
PRIVATE_6 = (
    ":: ::1 fe80::1 fd00::1 fec0::1 ff0e::1 ::ffff:10.1.2.3 ::10.1.2.3 64:ff9b::10.1.2.3 64:ff9b:1::1 2002:a01:203::"
)


@pytest.mark.parametrize("address", [*PRIVATE.split(), *PRIVATE_6.split()])
def test_what_is_not_public_is_no_target(address):
    assert not is_allowed_target(ip_address(address), [ip_network("10.9.0.0/16")])


@pytest.mark.parametrize("address", ["11.0.0.1", "2a00::1", "64:ff9b::11.0.0.1", "10.9.0.1", "::ffff:10.9.0.1"])
def test_what_is_public_or_listed_is_one(address):
    assert is_allowed_target(ip_address(address), [ip_network("10.9.0.0/16")])
