import pytest

from planeyard_worker.controllers.control_plane.inside.leaders import is_abandoned
from tests.support.rendering import render
from tests.support.specs import deployment

LEASE = {
    "metadata": {"name": "kube-scheduler"},
    "spec": {"holderIdentity": "acme-1_random", "renewTime": "2030-01-01T00:00:10.500000Z"},
}


def pod(name="acme-1", phase="Running", container="kube-scheduler", exited_at=None):
    last = {"terminated": {"finishedAt": f"2030-01-01T00:00:{exited_at}Z"}} if exited_at else {}
    status = {"name": container, "ready": True, "restartCount": 0, "lastState": last}
    return {"metadata": {"name": name}, "status": {"phase": phase, "containerStatuses": [status]}}


@pytest.mark.parametrize(
    ("pods", "abandoned"),
    [
        ([pod(), pod("acme-2")], False),
        ([pod(exited_at="09")], False),
        ([pod(container="kine", exited_at="11")], False),
        ([pod(exited_at="10")], True),
        ([pod(phase="Succeeded")], True),
        ([pod("acme-2")], True),
    ],
)
def test_a_lease_is_freed_only_if_its_holder_has_exited(pods, abandoned):
    assert is_abandoned(LEASE, pods) == abandoned


def test_a_spec_that_times_the_election_itself_gets_no_flag_that_could_contradict_it():
    rendered = render(deployment(extraArgs={"scheduler": ["--leader-elect-lease-duration=20s"]}))

    assert rendered.flag("leader-elect-renew-deadline", "kube-scheduler") == []
    assert rendered.flag("leader-elect-renew-deadline", "kube-controller-manager") == ["80s"]
