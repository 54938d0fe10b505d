"""`planeyard admin adopt` on a cluster that Kamaji has left."""

import json
from base64 import b64decode
from contextlib import suppress
from datetime import timedelta
from unittest.mock import patch

import pytest

from planeyard_core.errors import WrongStateError
from planeyard_core.models.merge import at_path, merge
from planeyard_core.platform.database import utc_now
from planeyard_worker.adoption.command import Adoption
from planeyard_worker.adoption.operator import running_kamaji
from planeyard_worker.adoption.undo import undo_adoption
from planeyard_worker.kube import kinds
from planeyard_worker.kube.ownership import has_kamajis_fields
from tests.support.clients.rest import condition
from tests.support.kamaji.inside import furnish
from tests.support.kamaji.operator import installed_kamaji
from tests.support.kamaji.tenant import KamajiTenant
from tests.support.servers.stores import names_in, query, raw_data
from tests.support.specs import ASLEEP, addons, deployment, failing_hook, version

WITH_ADDONS = addons(coreDNS={}, kubeProxy={})
CRD = "crd/tenantcontrolplanes.kamaji.clastix.io"


@pytest.fixture
def kamaji(installation, cluster):
    with installed_kamaji(installation) as installed:
        installed.add_datastore("default", cluster.store("etcd"))
        yield installed


def as_left(team):
    """What Kamaji's pods are made from, and what Kamaji would look at if it came back."""
    objects = {
        (one["kind"], one["metadata"]["name"]): one
        for one in team.kubectl.items("secrets,configmaps,deployments,pods,services,networkpolicies")
    }
    return {
        key: (one["metadata"]["uid"], one.get("data"), at_path(one, "spec.template"), at_path(one, "spec.clusterIP"))
        for key, one in objects.items()
    }


def addon_pods(admin):
    workloads = admin.items("deployments,daemonsets", "--namespace=kube-system")
    files = admin.get("configmap/coredns", "configmap/kube-proxy", "--namespace=kube-system")["items"]
    return [one["spec"]["template"] for one in workloads], [one["data"] for one in files]


def test_a_tenant_is_adopted_as_it_runs_can_be_given_back_and_gets_our_pods_with_its_first_change(
    installation, api, kamaji, team, until
):
    web = KamajiTenant(kamaji, team.name, "web", WITH_ADDONS)
    until(web.is_ready, "Kamaji's pod serves")
    furnish(web)
    admin = installation.kubectl_with(web.kubeconfig)
    admin("create", "secret", "generic", "old", "--from-literal=key=plain-as-day")
    admin.apply(merge(failing_hook("https://127.0.0.1:1"), {"metadata": {"name": "kamaji-write-permissions"}}))
    before, inside, crd = as_left(team), addon_pods(admin), installation.kubectl.get(CRD)

    report = installation.adopt(dry_run=True)
    assert "kamaji-system/kamaji" in report["Kamaji"].notes[0]
    assert report[f"tenant {team.name}/web"].outcome == "would be adopted into the project default"
    assert report["datastore default"].outcome == "would be adopted"
    with pytest.raises(WrongStateError, match="Kamaji still runs"):
        installation.adopt()
    assert (api.tenants(), installation.kubectl.get(CRD)["spec"]) == ([], crd["spec"])

    assert [line for line in report.values() if line.is_obstacle] == []
    until_day = report[f"tenant {team.name}/web"].notes[0].rpartition(" ")[2]
    assert until_day == f"{utc_now() + timedelta(days=274):%Y-%m-%d}."
    team.kubectl("annotate", "tcp/web", "planeyard.io/storage-quota=1Mi")
    admin("create", "configmap", "large", "--from-file=a=/dev/stdin", stdin="x" * 900_000)
    assert "must be raised" in installation.adopt(dry_run=True)[f"tenant {team.name}/web"].notes[0]
    team.kubectl("annotate", "tcp/web", "planeyard.io/storage-quota-")

    kamaji.stop()
    assert [line for line in installation.adopt().values() if line.is_obstacle] == []

    (tenant,) = team.tenants()
    assert (tenant["status"]["phase"], condition(tenant, "Adopted")["reason"]) == ("Ready", "KamajiPodsKept")
    assert (as_left(team), addon_pods(admin), kamaji.webhooks()) == (before, inside, set())
    assert installation.kubectl.get(CRD)["metadata"]["uid"] == crd["metadata"]["uid"]
    assert [one for one in team.kubectl.items("tcp,secrets") if one["metadata"].get("finalizers")] == []
    assert admin.names("validatingwebhookconfigurations") == set()
    assert admin.names("deployments,daemonsets", "--all-namespaces", "--selector=planeyard.io/addon") == {
        "coredns",
        "kube-proxy",
    }
    assert installation.writes_of_idle_passes(tenant) == []
    team.kubectl("scale", "tcp/web", "--replicas=2")
    until(lambda: api.read(tenant)["status"]["readyReplicas"] == 2, "two of Kamaji's pods serve")
    assert as_left(team)["Deployment", "web"] == before["Deployment", "web"]

    # The way back.
    credential = api.credential(tenant)
    (refusal,) = undo_adoption(installation.sandbox.kubeconfig, installation.database, dry_run=False)
    assert "credentials" in refusal.notes[0]
    api.delete(f"/tenants/{tenant['id']}/credentials/{credential['id']}")
    before = as_left(team)
    list(undo_adoption(installation.sandbox.kubeconfig, installation.database, dry_run=False))
    installation.work()
    back = team.kubectl.get("tcp/web")
    assert (as_left(team), addon_pods(admin), api.tenants()) == (before, inside, [])
    assert (installation.kubectl.get(CRD)["spec"], len(kamaji.webhooks())) == (crd["spec"], 2)
    assert back["metadata"]["finalizers"] == ["finalizer.kamaji.clastix.io"]
    assert (back["status"]["storage"]["setup"]["schema"], back["status"]["certificates"]["ca"]["checksum"]) == (
        web.schema,
        web.checksum("ca"),
    )
    assert team.kubectl.names("all,secrets", "--selector=planeyard.io/tenant-id") == set()

    web.report(observedGeneration=back["metadata"]["generation"])
    assert [line for line in installation.adopt().values() if line.is_obstacle] == []
    assert as_left(team) == before
    (tenant,) = team.tenants()
    team.kubectl.patch("tcp/web", {"spec": deployment(replicas=1) | addons(kubeProxy=None)})
    until(lambda: api.read(tenant)["generation"] > tenant["generation"], "the change is taken")
    changed = api.settle(api.read(tenant))

    assert (condition(changed, "Adopted"), condition(changed, "SecretsEncrypted")) == ({}, {})
    assert b"plain-as-day" not in raw_data(web.store, web.schema, "")
    assert b64decode(admin.get("secret/old")["data"]["key"]) == b"plain-as-day"
    assert admin.names("deployments,daemonsets", "--all-namespaces") == {"coredns"}
    until(
        lambda: installation.sql("SELECT 1 FROM control_planes WHERE kamaji_pods IS NULL AND deleted_at IS NULL"),
        "nothing of Kamaji is left",
    )
    ours = [
        *team.kubectl.items("deployments,services,secrets", "--show-managed-fields"),
        admin.get("deployment/coredns", "--namespace=kube-system", "--show-managed-fields"),
    ]
    assert [one["metadata"]["name"] for one in ours if has_kamajis_fields(one)] == []
    assert "usr-share-ca-certificates" not in json.dumps(
        team.kubectl.get("deployment/web")["spec"]["template"]["spec"]["volumes"]
    )
    assert team.kubectl.names("networkpolicies") == {"web"}
    assert installation.writes_of_idle_passes(tenant) == []


@pytest.mark.filterwarnings("ignore:Attribute's length must be")
def test_what_cannot_be_adopted_is_left_with_its_reason_and_the_rest_goes_on(installation, api, kamaji, team, until):
    def asleep(name, spec=None, **more):
        return KamajiTenant(kamaji, team.name, name, merge(ASLEEP, spec or {}), **more)

    first = asleep("first", schema=f"{team.name}.{'long-' * 14}")
    asleep("twin", schema=first.schema)
    asleep("moving").report(kubernetesResources={"version": {"status": "Migrating"}})
    asleep("forged").kubectl.patch("secret/forged-datastore-config", {"stringData": {"DB_SCHEMA": first.schema}})
    asleep("keyless").kubectl.patch("secret/keyless-ca", {"data": {"ca.key": None}})
    asleep("unfit", deployment(extraArgs={"apiServer": ["--cloud-provider=external"]}))
    asleep("old", version("v1.28.3"))
    asleep("flagged", deployment(extraArgs={"apiServer": ["--secure-port=1", "--v=2"]}))
    asleep("expiring", days=3)
    asleep("paused", annotations={"kamaji.clastix.io/paused": ""})
    asleep("behind").kubectl.patch("tcp/behind", {"spec": deployment(nodeSelector={"a": "b"})})
    kamaji.stop()
    before, statuses = as_left(team), {one["metadata"]["name"]: one["status"] for one in team.kubectl.items("tcp")}
    left = {
        "twin": "another tenant has",
        "moving": "Let Kamaji finish",
        "forged": "name different storage",
        "keyless": "Its Secret ca cannot be used",
        "unfit": "extraArgs.apiServer[0]",
    }
    noted = {
        "old": "v1.28.3 is not on offer",
        "flagged": "Kamaji has ignored --secure-port",
        "expiring": "replaced at once",
        "behind": "has not applied its present spec",
        "paused": "Its pods stay",
    }

    for dry_run in (True, False):
        report = {key.rpartition("/")[2]: line for key, line in installation.adopt(dry_run=dry_run).items()}
        assert {name for name, line in report.items() if line.is_obstacle} == left.keys()
        assert [name for name, text in (left | noted).items() if text not in " ".join(report[name].notes)] == []

    for name in left:
        team.reaches(name, "AwaitsAdoption")
        assert team.kubectl.get(f"tcp/{name}")["status"]["storage"] == statuses[name]["storage"]
    changed = {name for (kind, name), value in as_left(team).items() if before.get((kind, name)) != value}
    assert {name.partition("-")[0] for name in changed} == {"expiring", "behind"}
    assert team.events()["NotAdopted"] == "Warning"

    team.reaches("flagged", "InvalidSpec", "SpecAccepted")
    team.kubectl.patch("tcp/flagged", {"spec": deployment(extraArgs={"apiServer": ["--v=2"]})})
    team.kubectl("annotate", "tcp/paused", "kamaji.clastix.io/paused-")
    team.kubectl.patch("tcp/unfit", {"spec": deployment(extraArgs=None)})
    assert not installation.adopt()[f"tenant {team.name}/unfit"].is_obstacle
    team.reaches("unfit", "Sleeping")
    for name in ("paused", "flagged"):
        team.reaches(name, "Accepted", "SpecAccepted")
        assert condition(team.reaches(name, "Sleeping"), "Adopted")["reason"] == "KamajiPodsKept"

    team.kubectl("delete", "tcp/first", "tcp/forged", "--wait=false")
    api.succeed(api.remove(team.reaches("first", "Retained")))
    assert first.schema not in names_in(first.store)
    until(
        lambda: not [name for name in team.kubectl.names("secrets") if name.startswith(("first", "forged"))],
        "no finalizer holds a Secret",
    )


class KilledError(BaseException):
    pass


def test_an_adoption_that_is_killed_after_any_write_finishes_when_it_is_run_again(installation, api, kamaji, team):
    for name in ("one", "two"):
        KamajiTenant(kamaji, team.name, name, ASLEEP)
    kamaji.stop()
    before, cuts = as_left(team), []

    def run_until_the_first_write():
        adoption = Adoption(installation.sandbox.kubeconfig, installation.database, installation.vault, dry_run=False)
        call = adoption._client.call

        def dying(method, path, *more, **options):
            answer = call(method, path, *more, **options)
            if method != "GET":
                cuts.append(path)
                raise KilledError
            return answer

        with patch.object(adoption._client, "call", dying), suppress(KilledError):
            for line in adoption.run():
                if line.outcome.startswith("adopted into"):
                    cuts.append(line.subject)
                    return None
                assert not line.is_obstacle, line
            return True
        return None

    while not installation.meanwhile(run_until_the_first_write):
        assert len(cuts) < 30

    # Three CRDs, two webhooks, and of each tenant its rows and two finalizers.
    assert len(cuts) == 11
    assert [(one["name"], one["status"]["phase"], one["generation"]) for one in api.tenants()] == [
        ("one", "Sleeping", 1),
        ("two", "Sleeping", 1),
    ]
    assert (as_left(team), kamaji.webhooks()) == (before, set())


def test_a_lease_gives_away_a_kamaji_that_runs_elsewhere(installation, kamaji, clock):
    kamaji.stop()
    spec = {
        "holderIdentity": "laptop",
        "leaseDurationSeconds": 15,
        "renewTime": f"{clock.now:%Y-%m-%dT%H:%M:%S.000000Z}",
    }
    metadata = {"name": "kamaji.clastix.io", "namespace": "kamaji-system"}
    lease = kamaji.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec})

    held = running_kamaji(kamaji.client)
    clock.move(seconds=16)
    run_out = running_kamaji(kamaji.client)
    kamaji.client.delete(kinds.path_of(lease))

    assert (held, run_out) == (["the Lease kamaji-system/kamaji.clastix.io is held"], [])


def test_a_table_that_todays_kine_would_misread_stands_in_the_way(installation, cluster, kamaji, team):
    kamaji.add_datastore("sql", store := cluster.store("postgresql"))
    early = KamajiTenant(kamaji, team.name, "early", ASLEEP | {"dataStore": "sql"})
    table = f'CREATE TABLE kine (name text COLLATE "und-x-icu"); ALTER TABLE kine OWNER TO "{early.schema}"'
    query(store, table, early.schema)

    (cause,) = installation.adopt(dry_run=True)[f"tenant {team.name}/early"].notes
    query(store, cause.partition(": ")[2].removesuffix("."), early.schema)

    assert not installation.adopt(dry_run=True)[f"tenant {team.name}/early"].is_obstacle
