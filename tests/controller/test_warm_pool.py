"""Members with real API servers. `tests/db/worker/test_warm_pools.py` has the rules of claims and refills."""

from base64 import b64decode
from typing import NamedTuple

import pytest

from planeyard_core.spec import reserved
from planeyard_worker.render.resource import WARM_LABEL
from tests.support.specs import addons, deployment, refusing_policy


class Member(NamedTuple):
    id: str
    namespace: str
    name: str
    storage: str


@pytest.fixture
def tick(installation, clock):
    """Like `until`, while the clock runs."""
    return lambda read, what: installation.until(lambda: clock.move(seconds=0.5) or read(), what)


@pytest.fixture
def member(installation, api, tick):
    installation.pods.containers.add(reserved.CONTROLLER_MANAGER.container)
    api.patch("/plans/standard", json={"warmPool": 1})
    tick(lambda: api.plan()["warmReady"], "one is warm")
    # A second one would only cost the test the start of another API server.
    installation.sql("UPDATE work SET due_at = now() + interval '1h' WHERE kind = 'pool'")
    return Member(*installation.sql("SELECT id::text, namespace, resource_name, storage_name FROM control_planes")[0])


def claim(api, **fields):
    tenant = api.create("mine", **fields)
    api.patch("/plans/standard", json={"warmPool": 0})
    return tenant


def is_labelled(installation, member):
    return WARM_LABEL in installation.kubectl.get("namespace", member.namespace)["metadata"]["labels"]


def test_a_claim_keeps_the_pod_and_is_billed_from_then_on(installation, api, member, clock, until):
    beside = installation.within(member.namespace)
    pods = beside.names("pods")
    assert (is_labelled(installation, member), installation.sql("SELECT 1 FROM usage_spans")) == (True, [])
    clock.set(clock.now.replace(microsecond=0))

    tenant = claim(api)
    assert (tenant["id"], tenant["operation"]["state"]) == (member.id, "succeeded")
    admin = installation.inside(tenant)
    admin("create", "configmap", "first")
    for _ in range(3):
        clock.move(seconds=10)
        installation.make_passes(tenant, 1)

    assert admin("config", "current-context").startswith("admin@mine-")
    assert [api.usage(tenant)[column] for column in ("readySeconds", "unavailableSeconds")] == [30, 0]
    assert (beside.names("pods"), is_labelled(installation, member)) == (pods, False)
    assert installation.writes_of_idle_passes(tenant) == []


def test_what_differs_from_the_plan_is_there_when_the_creation_ends(installation, api, member):
    pods, cursor = installation.within(member.namespace).names("pods"), api.newest_cursor()

    tenant = api.settle(claim(api, spec=deployment(replicas=2) | addons(kubeProxy={"enabled": False})))

    assert (tenant["operation"]["warm"], tenant["status"]["readyReplicas"]) == (True, 2)
    assert pods < installation.beside(tenant).names("pods")
    assert installation.inside(tenant).get("daemonset/kube-proxy", "--namespace=kube-system") == {}
    changes = [event["data"] for event in api.events(cursor=cursor, type="tenant.phase_changed")]
    assert [(change["from"], change["to"]) for change in changes] == [("Provisioning", "Ready")]


def test_a_creation_whose_addon_cannot_be_written_does_not_succeed(installation, api, member, until):
    secret = installation.within(member.namespace).get(f"secret/{member.name}-admin-kubeconfig")
    inside = installation.kubectl_with(b64decode(secret["data"]["super-admin.conf"]).decode())
    inside.apply(*refusing_policy("frozen", "apps", "deployments", ["UPDATE"]))
    until(
        lambda: not inside.works("-n=kube-system", "label", "deployment/coredns", "a=b", "--dry-run=server"), "it holds"
    )

    tenant = installation.reaches(claim(api, spec=addons(coreDNS={"replicas": 5})), "TenantObjectsBlocked")

    assert (tenant["operation"]["warm"], tenant["operation"]["state"]) == (True, "running")


def test_the_label_is_off_before_any_credential_works_and_after_a_prompt_deletion(
    installation, api, member, cluster_outage
):
    with cluster_outage():
        tenant = claim(api)
        installation.sql(
            "INSERT INTO grants (id, kind, role, tenant_id, created_at, expires_at) "
            "VALUES (gen_random_uuid(), 'credential', 'admin', %s, now(), now() + interval '1d')",
            member.id,
        )
        installation.make_passes(tenant, 1)
        assert installation.sql("SELECT bound_at FROM grants") == [(None,)]
        installation.sql("DELETE FROM grants")
        deleting = api.remove(tenant)

    api.succeed(deleting)

    assert not is_labelled(installation, member)


def test_a_member_is_repaired_is_withheld_while_it_does_not_answer_and_leaves_nothing(
    installation, api, member, clock, tick, until
):
    beside, server = installation.within(member.namespace), installation.control_planes[member.id]
    beside("delete", f"secret/{member.name}-ca")
    until(lambda: beside.works("get", f"secret/{member.name}-ca"), "it is repaired")
    tick(lambda: api.plan()["warmReady"], "it is ready again")

    server.stop()
    clock.move(seconds=10)
    installation.work()
    assert api.plan()["warmReady"] == 0

    api.patch("/plans/standard", json={"warmPool": 0})
    until(lambda: installation.sql("SELECT 1 FROM control_planes WHERE erased_at IS NOT NULL"), "it is erased")
    assert not beside.works("get", "namespace", member.namespace)
    assert member.storage not in installation.etcd("user", "list")
    assert api.datastore("etcd")["status"].items() >= {"tenants": 0, "warm": 0}.items()
    assert (api.events(type="tenant.*"), installation.sql("SELECT 1 FROM control_plane_keys")) == ([], [])


@pytest.mark.parametrize("first", ["patrol", "retirement"])
def test_a_database_from_before_the_claim_neither_hands_it_out_again_nor_erases_it(
    installation, api, member, clock, tick, first
):
    (as_it_was,) = installation.sql(
        "SELECT pool_id, pool_digest, healthy_until, inside_fingerprint FROM control_planes"
    )
    admin = installation.inside(claim(api))
    admin("create", "configmap", "mine")

    for table in ("usage_spans", "grants", "operations", "tenants"):
        installation.sql(f"DELETE FROM {table}")
    columns = "pool_id = %s, pool_digest = %s, healthy_until = %s, inside_fingerprint = %s"
    installation.sql(f"UPDATE control_planes SET {columns}", *as_it_was)
    clock.move(seconds=30)
    if first == "patrol":
        installation.sql("UPDATE plans SET warm_pool = 1")
        installation.sql("UPDATE work SET due_at = NULL")

    def is_forgotten():
        assert api.plan()["warmReady"] == 0
        return not installation.sql("SELECT 1 FROM control_planes WHERE id = %s", member.id)

    tick(is_forgotten, "it is forgotten")
    assert admin.get("configmap/mine")
    installation.control_planes.pop(member.id).stop()
