"""What could keep a running pod from its work. `bench/stall.py` times the rollout and the stall."""

import signal
from contextlib import nullcontext

import pytest

from tests.support.load.churn import SmallEtcd
from tests.support.sandbox.stalls import restarts, stall, wait_for_controllers
from tests.support.specs import deployment
from tests.support.waiting import until

# The old pod's leases last 90 s, so controllers that had to wait them out would miss this.
SECONDS = 60


def test_a_new_pods_controllers_do_not_wait_out_the_old_ones_leases(installation, api, tenant):
    wait_for_controllers(installation.client(tenant), SECONDS)

    api.succeed(api.change(tenant, spec=deployment(extraArgs={"apiServer": ["-v=1"]})))
    until(lambda: len(installation.beside(tenant).every_item("pods")) == 1, "the old pod has gone")

    wait_for_controllers(installation.client(tenant), SECONDS)


@pytest.mark.release
def test_a_stall_of_the_datastore_restarts_nothing(installation, api, new_name):
    server = SmallEtcd(installation.sandbox, installation.programs)
    server.start(nullcontext)
    api.add_datastore(server.name, server.spec())
    tenant = api.settle(api.create(new_name(), spec={"dataStore": server.name}))
    wait_for_controllers(installation.client(tenant), SECONDS)

    stall(installation, server.daemon)

    until(lambda: api.read(tenant)["status"]["phase"] == "Ready", "it is Ready again")
    wait_for_controllers(installation.client(tenant), SECONDS)
    assert restarts(installation, tenant) == {}
    api.succeed(api.erase(tenant))
    api.delete(f"/datastores/{server.name}").raise_for_status()
    installation.control.stop(server.daemon, signal.SIGINT)


def test_an_admin_who_shuts_out_the_kubelets_probes_stays_ready(installation, api, new_name):
    tenant = api.settle(api.create(new_name()))
    admin, beside = installation.inside(tenant), installation.beside(tenant)
    pods = beside.names("pods")
    for role in ("system:public-info-viewer", "system:discovery"):
        keep = {"annotations": {"rbac.authorization.kubernetes.io/autoupdate": "false"}}
        admin.patch(
            f"clusterrole/{role}", {"metadata": keep, "rules": [{"nonResourceURLs": ["/api*"], "verbs": ["get"]}]}
        )

    until(
        lambda: not pods & beside.names("pods") and api.read(tenant)["status"]["phase"] == "Ready", "a new pod serves"
    )

    assert admin.works("get", "nodes")
