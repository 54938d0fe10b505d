"""An upgrade from one real minor to the next, under a worker that keeps being killed."""

import pytest

from tests.support.clients.rest import expect
from tests.support.clients.rollouts import members_of, read_rollout, start_rollout
from tests.support.servers.stores import names_in
from tests.support.specs import ASLEEP, deployment, version
from tests.support.waiting import until

OLD, NEW = "v1.33.4", "v1.34.3"


@pytest.fixture
def old(installation, own):
    installation.add_version(OLD[1:])
    own.api.make("versions", name=OLD)
    return version(OLD)


def test_a_rollout_survives_a_killed_worker_in_each_wave_and_changes_each_tenant_once(own, old):
    api = own.api
    tenants = [api.create(name, spec=old | (ASLEEP if name > "b" else {})) for name in "abcde"]
    for tenant in tenants:
        api.succeed(tenant)
    rollout, killed_in = start_rollout(api, {"version": NEW}, waves=[1, 1, "100%"], soakSeconds=2), set()

    def is_over():
        running = own.sql("SELECT DISTINCT wave FROM rollout_tenants WHERE state = 'running'")
        if waves := {wave for (wave,) in running} - killed_in:
            killed_in.update(waves)
            own.worker.stop()
            own.worker.start()
        return own.sql("SELECT 1 FROM rollouts WHERE state <> 'running'")

    until(is_over, "the rollout ends", seconds=240, period=0.01, sparing=False)

    assert (read_rollout(api, rollout)["counts"]["done"], killed_in) == (5, {1, 2, 3})
    upgrades = api.get("/operations", params={"kind": "upgrade"}).json()["items"]
    assert sorted((one["tenantName"], one["state"]) for one in upgrades) == [(name, "succeeded") for name in "abcde"]
    assert [(tenant["generation"], tenant["status"]["version"]) for tenant in api.tenants()][:2] == [(2, NEW)] * 2


def test_a_rehearsal_catches_a_tenant_that_cannot_run_the_new_version_and_leaves_no_clone(installation, own, old):
    api, storages = own.api, names_in(installation.store("etcd"))
    # This must name the minor before the program's own, which no table of flags can tell.
    flag = deployment(extraArgs={"apiServer": ["--show-hidden-metrics-for-version=1.32"]})
    tenant = api.settle(api.create("acme", spec=old | flag))
    pods = own.beside(tenant).names("pods")

    rollout = start_rollout(api, {"version": NEW}, rehearse=True)
    crashing = "SELECT namespace FROM control_planes WHERE is_rehearsal AND conditions->0->>'message' LIKE '%%hidden%%'"
    ((namespace,),) = until(lambda: own.sql(crashing), "the clone fails")
    own.sql("UPDATE control_planes SET storage_ready_at = now() - interval '1h' WHERE is_rehearsal")

    paused = expect(api.get(f"/rollouts/{rollout['id']}", params={"wait": 60}), 200)
    member = members_of(api, rollout)["acme"]
    assert (paused["state"], member["state"], member["reason"]) == ("paused", "failed", "RehearsalFailed")
    assert "show-hidden-metrics-for-version" in member["message"]
    assert (api.read(tenant)["generation"], own.beside(tenant).names("pods")) == (1, pods)
    until(lambda: not own.kubectl.get("namespace", namespace), "the clone has gone")
    assert names_in(installation.store("etcd")) - storages == {own.storage_name(tenant)}
