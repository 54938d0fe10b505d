import os
import shutil
import subprocess
import sys
from ipaddress import ip_network
from pathlib import Path

import pytest

from planeyard_sandbox.shell import run
from planeyard_sandbox.supervisor.process import Program

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        (["unshare", "--map-user=65534", "--map-group=65534"], "needs root"),
        (["setpriv", "--bounding-set=-sys_admin"], "denies them"),
    ],
)
def test_a_machine_that_cannot_run_it_is_told_so_at_once_with_the_other_ways(tmp_path, wrapper, cause):
    env = os.environ | {"PLANEYARD_SANDBOX_HOME": str(tmp_path), "PLANEYARD_SANDBOX_CACHE": str(tmp_path)}

    for command in ([sys.executable, "-m", "planeyard_cli", "up"], [shutil.which("make"), "-C", ROOT, "up"]):
        result = subprocess.run([*wrapper, *command], env=env, capture_output=True, text=True)

        assert result.returncode != 0
        assert cause in result.stderr
        assert "planeyard serve api" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_node_has_cluster_dns_and_no_way_out(installation):
    busybox, node = installation.programs["busybox"], installation.sandbox.addresses

    answer = run(busybox, "nslookup", "-type=a", "kubernetes.default.svc.cluster.local", node.node)
    installation.control.run(Program("routes", ["ip", "-4", "route"], {"PATH": installation.programs.path}, once=True))

    assert node.kubernetes_service in answer
    routes = installation.sandbox.log_file("routes").read_text().splitlines()
    assert routes
    assert all(ip_network(route.split()[0]).subnet_of(node.block) for route in routes)
