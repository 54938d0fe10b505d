"""What `kubectl apply` refuses, through the real webhook."""

import json
import threading

import httpx
import pytest

from planeyard_core.models.merge import merge
from planeyard_core.settings import WorkerSettings
from planeyard_sandbox.shell import attempt
from planeyard_worker.admission.server import AdmissionServer
from planeyard_worker.kube import kinds
from planeyard_worker.runtime.context import Context
from tests.support import waiting
from tests.support.clients.rest import faults
from tests.support.specs import ASLEEP, deployment, network, resource, version

MOUNTS = deployment(
    additionalVolumes=[{"name": "a", "emptyDir": {}}],
    additionalVolumeMounts={"apiServer": [{"name": "a", "mountPath": "/a"}] * 2},
)
UNFIT = {
    "spec.kubernetes.version": version("v1.26.0"),
    "spec.kubernetes.kubelet.preferredAddressTypes[1]": {
        "kubernetes": {"kubelet": {"preferredAddressTypes": ["Hostname"] * 2}}
    },
    "additionalVolumeMounts.apiServer[1].mountPath": MOUNTS,
    "extraArgs.apiServer[0]": deployment(extraArgs={"apiServer": ["--cloud-provider=external"]}),
    "spec.dataStore": {"dataStore": "none"},
    "spec.dataStoreOverrides[0].dataStore": {"dataStoreOverrides": [{"resource": "/events", "dataStore": "none"}]},
    "spec.networkProfile.dnsServiceIPs[0]": network(dnsServiceIPs=["192.0.2.1"]),
}


@pytest.fixture
def webhook(installation, cluster, served, team):
    store, host = served[0], cluster.sandbox.addresses.host_end
    settings = WorkerSettings(
        database_url=store.url,
        redis_url="unused",
        master_keys=store.master_key,
        kubeconfig=cluster.planeyards_kubeconfig,
    )
    with AdmissionServer(context := Context(settings), f"https://{host}:9443", host) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            server.register()
            waiting.until(lambda: refusal(team, resource("probe", version("v1.1.1"))), "the cluster asks the webhook")
            yield server
        finally:
            cluster.client.delete(kinds.VALIDATING_WEBHOOKS.path(None, "planeyard"))
            server.shutdown()
            context.database.close()


def dry_run(team, manifest):
    command = [*team.kubectl.command, "apply", "--dry-run=server", "--filename=-"]
    return attempt(*command, stdin=json.dumps(manifest), env={})


def refusal(team, manifest):
    result = dry_run(team, manifest)
    return result.stderr if result.returncode else ""


def test_a_resource_is_refused_for_what_a_manifest_is_and_nothing_is_stored(installation, api, team, webhook):
    for field, spec in UNFIT.items():
        ((path, cause),) = faults(api.apply(json.dumps(resource("bad", spec)))).items()
        assert path.endswith(field)
        assert f"{field}: {cause}" in refusal(team, resource("bad", spec))
    assert "metadata.name" in refusal(team, resource("not.a.label"))
    for key, value in (
        ("planeyard.io/project", "nobody"),
        ("planeyard.io/plan", "none"),
        ("planeyard.io/undelete", "x"),
    ):
        assert f"metadata.annotations.{key}" in refusal(team, resource("bad", annotations={key: value}))

    unheeded = ("cleanup-prior-migration", "migration-timeout", "kubeconfig-secret-key", "pause")
    fine = dry_run(team, resource("fine", annotations={f"kamaji.clastix.io/{key}": "true" for key in unheeded}))

    assert (fine.returncode, [key for key in unheeded if f"{key} has no effect" not in fine.stderr]) == (0, [])
    assert (api.tenants(), api.datastore("etcd")["status"]["tenants"]) == ([], 0)


def test_a_change_is_judged_against_the_tenant_and_its_projects_quota(installation, api, team, webhook):
    for name in ("v1.33.4", "v1.35.0", "v1.36.0"):
        api.make("versions", name=name)
    api.make("projects", name="bakery", quota={"tenants": 1, "replicas": 1})
    theirs = {"planeyard.io/project": "bakery"}
    team.kubectl.apply(resource("shop", ASLEEP | version("v1.34.3"), annotations=theirs))
    slip = team.kubectl.attempt("annotate", "tcp/shop", "planeyard.io/projcet=a", "--dry-run=server")
    assert "projcet has no effect" in slip.stderr
    tenant = team.reaches("shop", "Sleeping")

    def change(spec):
        return refusal(team, resource("shop", merge(ASLEEP, version("v1.34.3"), spec), annotations=theirs))

    assert (tenant["project"], api.get("/projects/bakery").json()["used"]["tenants"]) == ("bakery", 1)
    assert "another patch or the next minor" in change(version("v1.33.4"))
    assert "another patch or the next minor" in change(version("v1.36.0"))
    assert change(version("v1.35.0")) == ""
    assert "cannot be changed" in change(network(clusterDomain="other.test"))
    assert "may have 1 tenant(s)" in refusal(team, resource("second", ASLEEP, annotations=theirs))
    assert "may have 1 in all" in team.kubectl.attempt("scale", "tcp/shop", "--replicas=2").stderr
    assert api.read(tenant)["generation"] == tenant["generation"]


def test_a_tenant_can_come_in_one_file_with_its_datastore(installation, cluster, team, webhook):
    head = {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "DataStore", "metadata": {"name": "fresh"}}
    assert "spec.tlsConfig" in refusal(team, head | {"spec": {"driver": "etcd", "endpoints": ["etcd.test:2379"]}})

    team.kubectl.apply(head | {"spec": cluster.store("etcd").spec()}, resource("shop", ASLEEP | {"dataStore": "fresh"}))

    team.reaches("shop", "Sleeping")
    noted = team.kubectl.attempt("annotate", "datastore/fresh", "planeyard.io/note=a", "--dry-run=server")
    assert (noted.returncode, noted.stderr) == (0, "")


def test_a_resource_of_kamajis_crd_gets_no_warning(installation, team, webhook):
    def warnings():
        return team.kubectl.attempt("annotate", "tcp/shop", "kamaji.clastix.io/theirs=a", "--dry-run=server").stderr

    def describe(text):
        edit = [{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/description", "value": text}]
        installation.kubectl("patch", "crd", crd, "--type=json", f"--patch={json.dumps(edit)}")

    crd = "tenantcontrolplanes.kamaji.clastix.io"
    ours = installation.kubectl.get("crd", crd)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"]
    team.kubectl.apply(resource("shop", ASLEEP))
    assert "theirs has no effect" in warnings()
    describe("Someone else's schema.")
    try:
        waiting.until(lambda: not warnings(), "the webhook keeps quiet")
    finally:
        describe(ours)


def test_while_planeyard_is_down_applying_works_and_a_condition_says_what_is_wrong(team, webhook):
    assert (
        httpx.post(f"https://{webhook.server_address[0]}:9443/guess", verify=False, trust_env=False).status_code == 404
    )
    keys, webhook.keys = webhook.keys, None

    team.kubectl.apply(resource("bad", version("v1.26.0")))

    team.reaches("bad", "InvalidSpec")
    webhook.keys = keys
    assert team.kubectl.works("annotate", "tcp/bad", "kamaji.clastix.io/paused=")
    assert "not on offer" in refusal(team, resource("bad", version("v1.27.0")))
    assert refusal(team, resource("bad", version("v1.34.3"))) == ""
