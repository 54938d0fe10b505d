from ipaddress import IPv4Network

import pytest

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.routes import free_blocks


def test_a_block_that_touches_a_network_of_the_host_is_passed_over():
    taken = [IPv4Network(network) for network in ("10.200.5.1/32", "10.201.0.0/16", "10.202.0.0/15")]

    assert str(free_blocks(taken)[0]) == "10.204.0.0/16"
    assert free_blocks([IPv4Network("10.128.0.0/9")])[0].subnet_of(IPv4Network("172.16.0.0/12"))


@pytest.mark.parametrize("name", ["", "..", "../etc", "/", "a b", "a\n"])
def test_a_name_cannot_point_outside_the_sandboxes_home(name):
    with pytest.raises(SandboxError):
        Sandbox.named(name)
