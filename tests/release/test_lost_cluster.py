"""The first cluster dies with all its pods, and comes back after its tenants have left."""

import re
import signal
from functools import partial

from planeyard_core.platform.database import utc_now
from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox.daemons import daemons
from planeyard_sandbox.node.readiness import is_node_ready
from planeyard_sandbox.supervisor.process import Program
from tests.support.clients.rest import expect
from tests.support.clients.rollouts import members_of
from tests.support.servers.stores import names_in
from tests.support.specs import ASLEEP
from tests.support.waiting import until

# Its DNS stands for the world's, and the datastores run beside it but are not part of it.
OF_THE_CLUSTER = ("kubelet", "traefik", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")
KILL_PODS = "for task in $(ctr -n k8s.io tasks list -q); do ctr -n k8s.io tasks kill -a -s KILL $task; done; true"
STORES = ("etcd", "postgresql", "mysql")


def fill(admin, prefix):
    names = [f"{prefix}-{number}" for number in range(20)]
    admin.apply(*({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}} for name in names))
    return set(names)


def test_a_drain_brings_a_lost_clusters_tenants_up_and_its_leftovers_cannot_write(installation, api):
    control, sandbox, stores = installation.control, installation.sandbox, [installation.store(name) for name in STORES]
    installation.sandbox_command("add-gateway")
    installation.set_cluster(gateway={"address": None})
    tenants = [api.settle(api.create(store.name, spec={"dataStore": store.name})) for store in stores]
    installation.add_cluster("second")
    expect(api.patch("/clusters/second", json={"gateway": {"address": None}}), 200)
    admins = [installation.by_hostname(tenant) for tenant in tenants]
    old_sides = [
        installation.inside_at(one, f"{installation.beside(one).get('service', one['name'])['spec']['clusterIP']}:6443")
        for one in tenants
    ]
    assert all(side.works("create", "configmap", "direct") for side in old_sides)
    written = [fill(admin, "before") for admin in admins]

    for name in OF_THE_CLUSTER:
        control.stop(name, signal.SIGKILL)
    control.run(Program("power-cut", ["sh", "-c", KILL_PODS], {"PATH": installation.programs.path}, once=True))
    until(
        lambda: api.get("/clusters/local").json()["status"]["reason"] == "ClusterUnreachable", "it is seen to be down"
    )
    assert not any(admin.works("get", "--raw=/readyz") for admin in admins)
    rollout = expect(api.post("/clusters/local/drain", json={"soakSeconds": 0}), 202)

    ended = expect(api.get(f"/rollouts/{rollout['id']}", params={"wait": 190}), 200)
    assert (ended["state"], ended["counts"]["done"]) == ("completed", len(STORES)), members_of(api, rollout)
    for admin, names in zip(admins, written, strict=True):
        assert fill(admin, "after") | names <= admin.names("configmaps")
    assert (api.create("new", spec=ASLEEP)["cluster"], api.get("/clusters/local").json()["status"]["leftovers"]) == (
        "second",
        len(STORES),
    )

    # With no worker, nothing removes the leftovers before they have had every chance to write.
    control.stop("worker")
    listed, began = daemons(sandbox, installation.programs), utc_now()
    for name in reversed([name for name in OF_THE_CLUSTER if name in listed]):
        control.start(listed[name])
    until(lambda: is_node_ready(sandbox, installation.programs, began), "the first cluster is back")
    for tenant, side, admin in zip(tenants, old_sides, admins, strict=True):
        kubectl = installation.beside(tenant)
        container = "kube-apiserver" if tenant["name"] == "etcd" else "kine"
        log = partial(kubectl.attempt, "logs", f"deployment/{tenant['name']}", f"--container={container}")
        until(
            lambda log=log: re.search("(?i)permission ?denied|access denied|authentication failed", log().stdout),
            "its login is refused",
            seconds=180,
        )
        assert not side.works("create", "configmap", "from-the-dead")
        assert not admin.get("configmap/from-the-dead")
    control.start(listed["worker"])

    until(
        lambda: not installation.kubectl.names("namespaces", f"--selector={TENANT_LABEL}"),
        "the leftovers are removed",
        seconds=180,
    )
    until(lambda: api.delete("/clusters/local").is_success, "the first cluster can be deleted")
    assert api.settle(api.scale(tenants[0], 2))["status"]["readyReplicas"] == 2
    installation.erase(tenants)
    for store in stores[1:]:
        assert not any(tenant["id"].replace("-", "")[:22] in name for tenant in tenants for name in names_in(store))
