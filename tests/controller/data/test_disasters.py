"""The loss of Planeyard's database, and a kubeconfig that leads to the wrong cluster."""

import subprocess
import sys

from tests.support import waiting
from tests.support.clients.rest import expect
from tests.support.specs import ASLEEP, network, resource


def administer(store, *arguments):
    command = [sys.executable, "-m", "planeyard_cli", "admin", *map(str, arguments)]
    return subprocess.run(command, env=store.environment, capture_output=True, text=True, check=True).stdout


def test_a_tenant_comes_back_from_its_backups_alone(
    cluster, served, template, planeyard_from, saved_tenant, control_planes, logs, tmp_path
):
    with planeyard_from(template.name) as before:
        before.sql("UPDATE clusters SET backup_url = %s", tmp_path.as_uri())
        before.api.make("projects", name="shop")
        asked = {"project": "shop", "labels": {"tier": "gold"}, "spec": network(clusterDomain="shop.test")}
        tenant = before.api.settle(before.api.create("lost", **asked))
        secrets = before.secrets(tenant)
        admin = before.kubectl_with(secrets["admin-kubeconfig"]["super-admin.conf"])
        admin("create", "secret", "generic", "marker", "--from-literal=a=b")
        backup = before.api.back_up(tenant)
        control_planes.pop(tenant["id"]).stop()
        before.etcd("del", "--prefix", f"/{before.storage_name(tenant)}/")
    waiting.until(cluster.empty, "the cluster has lost everything")

    with planeyard_from(template.name) as after:
        api = after.api
        assert "Imported 1 backup(s)." in administer(served[0], "import-backups", tmp_path.as_uri())
        listed = expect(api.get(f"/backups/{backup['id']}"), 200)
        back = api.settle(expect(api.post(f"/backups/{backup['id']}/recover"), 202))

        for field in ("tenantId", "sha256", "objects", "takenAt"):
            assert listed[field] == backup[field]
        for field in ("id", "name", "project", "labels", "spec", "effectiveSpec"):
            assert back[field] == tenant[field]
        assert after.secrets(back)["ca"] == secrets["ca"]
        assert admin.get("secret/marker", f"--server={back['status']['endpoint']}")["data"] == {"a": "Yg=="}
        control_planes.pop(tenant["id"]).stop()


def test_on_the_wrong_cluster_no_resource_counts_as_deleted_until_it_is_pinned(installation, api, served, name, until):
    installation.kubectl("create", "namespace", name)
    installation.within(name).apply(resource("shop", ASLEEP))
    (applied,) = until(lambda: api.tenants(phase="Sleeping"), "the tenant is there")
    other = api.settle(api.create("other"))
    wrong = installation.inside(other)
    administer(served[0], "install-crds", "--kubeconfig", wrong.kubeconfig)

    installation.restart_worker(kubeconfig=wrong.kubeconfig)
    for tenant in (applied, other):
        installation.make_passes(tenant, 1)
        assert installation.reaches(tenant, "WrongCluster")["status"]["phase"] != "Deleting"
    assert wrong.get("namespace", other["status"]["namespace"]) == {}

    administer(served[0], "pin-cluster", "--kubeconfig", wrong.kubeconfig)
    installation.make_passes(applied, 1)
    assert api.read(applied)["status"]["phase"] == "Deleting"
