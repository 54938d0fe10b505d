"""Claims, and the pool's own controller. No pass runs here, so `settle` writes what passes and patrols would."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import generate_latest

from planeyard_core.control_planes.removal import note_deleted, note_erased
from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.fleet.gauges import Gauges
from planeyard_core.platform import hints
from planeyard_core.platform.database import utc_now
from tests.support.clients.metrics import samples
from tests.support.clients.rest import Rest, expect, faults, reason
from tests.support.servers.api_thread import api_thread
from tests.support.servers.database import fill
from tests.support.servers.registered import register_cluster
from tests.support.servers.worker import worker_without_cluster
from tests.support.specs import addons, deployment, network, resource, service, version

READY = json.dumps(
    [{"type": "Ready", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": utc_now().isoformat()}]
)
IS_MEMBER = "pool_id IS NOT NULL AND phase <> 'Deleting'"


class Pools:
    def __init__(self, store, api, runner):
        self.store, self.api, self.runner = store, api, runner

    def keep(self, size, plan="standard", **fields):
        expect(self.api.patch(f"/plans/{plan}", json={"warmPool": size, **fields}), 200)
        return self.settle()

    def look(self):
        """One pass over each pool. Returns the members."""
        self.store.sql("UPDATE work SET due_at = now() WHERE kind = 'pool'")
        for (plan_id,) in self.store.sql("SELECT plan_id FROM pools"):
            self.runner.reconcile(plan_id)
        return self.members()

    def members(self):
        return {str(found) for (found,) in self.store.sql(f"SELECT id FROM control_planes WHERE {IS_MEMBER}")}

    def settle(self):
        """Fills the pools, erases the members that they retire, and leaves the others healthy."""
        before = None
        while True:
            self.store.sql("UPDATE work SET due_at = NULL WHERE kind = 'tenant'")
            members = self.look()
            if not self.erase_retired() and members == before:
                break
            before = members
        self.store.sql(
            "UPDATE control_planes SET phase = 'Ready', first_ready_at = now(), replicas = 1, ready_replicas = 1, "
            "conditions = :ready, inside_fingerprint = 'seen', healthy_until = now() + interval '1h' "
            f"WHERE {IS_MEMBER}",
            ready=READY,
        )
        return members

    def erase_retired(self):
        retired = self.store.sql(f"SELECT id FROM control_planes WHERE pool_id IS NOT NULL AND NOT ({IS_MEMBER})")
        with self.store.database.transaction() as session:
            for plane in (get_control_plane(session, plane_id) for (plane_id,) in retired):
                note_deleted(session, plane, utc_now(), None)
                note_erased(session, plane, utc_now(), left_behind=False)
        return retired


@pytest.fixture
def api(store):
    with api_thread(store) as url, Rest(url, store.key) as client:
        yield client


@pytest.fixture
def pools(store, api):
    with worker_without_cluster(store) as runner:
        yield Pools(store, api, runner)


def start_of(tenant):
    return tenant["operation"]["warm"], tenant["operation"]["state"], tenant["status"]["phase"]


AT_ONCE, WARM, COLD = (
    (True, "succeeded", "Ready"),
    (True, "pending", "Provisioning"),
    (False, "pending", "Provisioning"),
)


def test_twenty_racing_requests_share_out_a_pool_of_three(store, api, pools):
    members = pools.keep(3)
    for number in range(20):
        api.make("projects", name=f"p{number}")

    with ThreadPoolExecutor(20) as threads:
        tenants = list(threads.map(lambda number: api.create("same", project=f"p{number}"), range(20)))

    assert sorted(map(start_of, tenants)) == [COLD] * 17 + [AT_ONCE] * 3
    assert {tenant["id"] for tenant in tenants if tenant["operation"]["warm"]} == members
    assert len({tenant["status"]["namespace"] for tenant in tenants}) == 20
    assert api.get("/datastores/etcd").json()["status"].items() >= {"tenants": 20, "warm": 0}.items()
    assert [api.plan()[name] for name in ("warmPool", "warmReady", "warmHits", "warmMisses")] == [3, 0, 3, 17]
    assert pools.settle().isdisjoint(members)


def test_a_dry_run_a_refusal_and_a_repeat_claim_nothing(api, pools):
    api.create("taken")
    api.patch("/projects/other", json={"quota": {"tenants": 0}})
    members, once = pools.keep(2), {"Idempotency-Key": "order-1"}

    assert expect(api.post("/tenants?dryRun=true", json={"name": "dry"}), 202)["id"] not in members
    assert reason(api.post("/tenants", json={"name": "taken"})) == "NameTaken"
    assert reason(api.post("/tenants", json={"name": "a", "project": "other"})) == "ProjectQuotaExceeded"
    assert list(faults(api.post("/tenants", json={"name": "a", "spec": version("v1.20.0")}))) == [
        "spec.kubernetes.version"
    ]
    assert [api.plan()[name] for name in ("warmReady", "warmHits", "warmMisses")] == [2, 0, 0]

    first, again = (api.post("/tenants", json={"name": "b"}, headers=once).json() for _ in range(2))
    assert (first, api.plan()["warmReady"]) == (again, 1)


def test_what_needs_no_restart_is_served_warm_and_all_else_cold(store, api, pools):
    mounting = deployment(additionalVolumes=[{"name": "policy", "configMap": {"name": "policy"}}])
    policy, other = ({"configMaps": {"policy": {"data": {"a": text}}}} for text in "12")
    cases = [
        ({"project": "other", "labels": {"a": "b"}, "externalId": "7", "deletionProtection": True}, AT_ONCE),
        ({"storageQuota": "9Gi", "backupSchedule": {"keep": 2}}, AT_ONCE),
        ({"spec": deployment(replicas=1) | version("v1.34.3") | {"dataStore": "etcd"}}, AT_ONCE),
        ({"spec": deployment(replicas=3)}, WARM),
        ({"spec": addons(coreDNS={}, kubeProxy={})}, WARM),
        ({"files": {"configMaps": {"unmounted": {"data": {"a": "1"}}}}}, WARM),
        ({"spec": deployment(replicas=0)}, COLD),
        ({"spec": addons(konnectivity={})}, COLD),
        ({"spec": version("v1.33.4")}, COLD),
        ({"spec": network(certSANs=["api.example.test"])}, COLD),
        ({"spec": network(podCidr="10.9.0.0/16")}, COLD),
        ({"spec": service(serviceType="LoadBalancer")}, COLD),
        ({"spec": deployment(extraArgs={"scheduler": ["-v=2"]})}, COLD),
        ({"spec": {"dataStore": "spare"}}, COLD),
        ({"spec": {"dataStoreSchema": "mine"}}, COLD),
        ({"podSecurity": "baseline"}, COLD),
        ({"files": other}, COLD),
    ]
    pools.keep(7, spec=mounting, files=policy)

    tenants = [api.create(f"t{number}", **asked) for number, (asked, _) in enumerate(cases)]
    uploaded = api.applied(json.dumps(resource("uploaded")))

    assert [(asked, start_of(one)) for (asked, _), one in zip(cases, tenants, strict=True)] == cases
    assert (tenants[1]["storageQuota"], list(tenants[5]["files"]["configMaps"])) == ("9Gi", ["unmounted"])
    assert (start_of(uploaded), uploaded["status"]["resourceName"]) == (COLD, "uploaded")
    found = samples(generate_latest(Gauges(store.database)).decode())
    assert [found[f"planeyard_warm_pool_{name}", "standard"] for name in ("size", "ready", "hits_total")] == [7, 1, 6]
    assert [found["planeyard_warm_pool_misses_total", why, "standard"] for why in ("empty", "different")] == [0, 11]


@pytest.mark.parametrize(
    "fault",
    [
        "control_planes SET phase = 'NotReady'",
        "control_planes SET healthy_until = now()",
        "control_planes SET inside_fingerprint = NULL",
        "control_planes SET held_until = now() + interval '1m'",
        """control_planes SET conditions = conditions || jsonb_set(conditions -> 0, '{type}', '"Paused"')""",
        "work SET due_at = now() WHERE kind = 'tenant'",
        "work SET lease_until = now() + interval '1m' WHERE kind = 'tenant'",
        "datastores SET ready = false WHERE name = 'etcd'",
    ],
)
def test_one_that_is_not_known_to_be_healthy_is_not_handed_out(store, api, pools, fault):
    pools.keep(1)
    api.patch("/plans/standard", json={"dataStores": ["etcd", "spare"]})
    assert api.plan()["warmReady"] == 1

    store.sql(f"UPDATE {fault}")

    assert (api.plan()["warmReady"], start_of(api.create("a"))) == (0, COLD)


def test_it_is_nobodys_until_the_claim_and_then_has_a_cold_starts_history(store, api, pools):
    api.patch("/projects/other", json={"quota": {"tenants": 1}})
    (plane_id,), member = pools.keep(1), api.with_key("member", "other")
    store.sql("UPDATE control_planes SET admitted_at = now() - interval '1d', first_ready_at = now() - interval '1d'")
    cursor = api.newest_cursor()

    assert (api.tenants(), api.get(f"/tenants/{plane_id}").status_code) == ([], 404)
    assert api.post(f"/tenants/{plane_id}/credentials").status_code == 404
    assert {member.plan()[name] for name in ("warmReady", "warmHits", "warmMisses", "warmMessage")} == {None}
    tenant = member.create("mine")

    assert (tenant["id"], start_of(tenant), member.outcome(tenant)["warm"]) == (plane_id, AT_ONCE, True)
    assert tenant["status"]["resourceName"] in tenant["status"]["namespace"]
    types = [event["type"] for event in member.events(cursor=cursor)]
    assert types == ["tenant.created", "operation.started", "operation.succeeded", "tenant.phase_changed"]
    assert store.sql("SELECT now() - started_at < interval '1m' FROM usage_spans") == [(True,)]
    assert store.sql("SELECT 1 FROM work JOIN projects ON id = project_id WHERE name = 'other'") == [(1,)]
    store.pass_for_deleted(member.remove(tenant))
    assert plane_id not in pools.settle()


def test_it_follows_its_plan_and_its_version_and_shrinks_when_told(api, pools):
    secret = {"secrets": {"key": {"stringData": {"k": "v"}}}}
    members = pools.keep(2, files=secret)
    assert pools.keep(2, description="New", storageQuota="7Gi", maxReplicas=4, files=secret) == members
    assert api.create("a")["storageQuota"] == "7Gi"

    for path, patch in (
        ("/plans/standard", {"spec": version("v1.35.0")}),
        ("/plans/standard", {"files": {"secrets": {"key": {"stringData": {"k": "w"}}}}}),
        ("/plans/standard", {"egressCidrs": ["10.0.0.0/8"]}),
        ("/plans/standard", {"podSecurity": "baseline"}),
        ("/plans/standard", {"dataStores": ["spare"]}),
        ("/versions/v1.35.0", {"coreDnsTag": "v9.9.9"}),
    ):
        members = pools.settle()
        api.patch(path, json=patch).raise_for_status()
        assert api.plan()["warmReady"] == 0, patch
        assert pools.settle().isdisjoint(members), patch

    members = pools.members()
    assert (len(members), pools.keep(1) < members, pools.keep(0)) == (2, True, set())
    assert len(pools.keep(1, "complete")) == 1
    expect(api.delete("/plans/complete"), 200)
    assert pools.settle() == set()


def test_it_fills_only_free_places_on_a_datastore_and_gives_them_up_to_tenants(store, api, pools):
    expect(api.patch("/datastores/etcd", json={"spec": {"capacity": 2}}), 202)
    members = pools.keep(3)
    assert (len(members), api.get("/datastores/etcd").json()["status"]["warm"]) == (2, 2)
    assert "'etcd' is full" in api.plan()["warmMessage"]

    assert start_of(api.create("cold", plan="complete")) == COLD
    assert len(pools.settle() & members) == 1
    api.create("colder", plan="complete")

    # The last member has not been retired yet, but its place is gone.
    assert reason(api.post("/tenants", json={"name": "third"})) == "NoRoom"
    assert pools.settle() == set()


def test_it_leaves_a_datastore_that_is_cordoned_or_deleted(store, api, pools):
    def stores():
        return store.sql(f"SELECT name FROM control_planes JOIN datastores d ON d.id = datastore_id WHERE {IS_MEMBER}")

    pools.keep(1, dataStores=None)
    api.patch("/datastores/etcd", json={"spec": {"cordoned": True}})
    pools.settle()
    assert stores() == [("spare",)]

    api.delete("/plans/large").raise_for_status()
    store.sql("UPDATE datastores SET sealed_access = 'login'")
    api.delete("/datastores/spare").raise_for_status()
    assert pools.look() == set()
    assert store.sql("SELECT sealed_access FROM datastores WHERE name = 'spare'") == [(b"login",)]


def test_a_datastore_that_the_plan_names_and_that_has_gone_is_reported(store, api, pools):
    pools.keep(1, "large")
    store.sql("UPDATE datastores SET deleted_at = now() WHERE name = 'spare'")

    assert pools.settle() == set()
    assert "spec.dataStore" in api.plan("large")["warmMessage"]


def test_it_gives_up_node_ports_and_takes_no_tenants(store, api, pools):
    store.sql("UPDATE clusters SET first_node_port = 30000, last_node_port = 30001")
    on_node_port = service(serviceType="NodePort") | network(address="192.0.2.1")
    members = pools.keep(2, spec=on_node_port)

    cold = api.create("cold", plan="complete", spec=on_node_port)
    assert api.plan()["warmReady"] == 1
    assert len(pools.settle()) == 1
    assert "node ports" in api.plan()["warmMessage"]
    warm = api.create("warm")

    assert warm["id"] in members
    assert {one["effectiveSpec"]["networkProfile"]["port"] for one in (cold, warm)} == {30000, 30001}
    assert reason(api.post("/tenants", json={"name": "third"})) == "NodePortsExhausted"


def test_it_gives_way_on_full_nodes_and_refills_behind_customers(store, api, pools):
    pools.keep(2)
    api.create("cold", plan="complete")
    waiting = "UPDATE control_planes SET conditions = :conditions WHERE resource_name = 'cold'"
    unschedulable = READY.replace('"reason": "Ready", "message": ""', '"reason": "Unschedulable", "message": "WHY"')

    store.sql(waiting, conditions=unschedulable.replace("WHY", "1 node(s) had untolerated taint"))
    assert len(pools.look()) == 2
    store.sql(waiting, conditions=unschedulable.replace("WHY", "0/1 nodes are available: 1 Insufficient memory."))
    assert (len(pools.look()), len(pools.look())) == (1, 1)
    assert "given way" in api.plan()["warmMessage"]

    store.sql(waiting, conditions=READY)
    assert len(pools.look()) == 1
    store.sql("UPDATE work SET due_at = NULL WHERE is_asked AND kind = 'tenant'")
    assert (len(pools.look()), api.plan()["warmMessage"]) == (2, None)


def test_sick_and_old_members_are_replaced_and_do_not_pile_up(store, api, pools):
    members = pools.keep(2)
    store.sql("UPDATE control_planes SET admitted_at = admitted_at - interval '31d'")
    assert (len(pools.look() & members), len(pools.look() & members)) == (1, 1)

    pools.keep(1)
    for _ in range(6):
        store.sql("UPDATE control_planes SET healthy_until = now() - interval '6m'")
        pools.look()

    assert (pools.members(), len(pools.erase_retired())) == (set(), 3)
    assert "being erased" in api.plan()["warmMessage"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"warmPool": 101}, "100"),
        ({"warmPool": "2"}, "integer"),
        ({"warmPool": 1, "spec": deployment(replicas=0)}, "at least one replica"),
        ({"warmPool": 1, "spec": {"dataStoreSchema": "one"}}, "never used twice"),
        ({"warmPool": 1, "spec": {"controlPlane": {"ingress": {}}}}, "spec.controlPlane.ingress.hostname is required"),
        ({"warmReady": 1}, "is read-only"),
    ],
)
def test_a_pool_that_could_not_work_is_refused(api, fields, cause):
    found = faults(api.patch("/plans/standard", json=fields))

    assert cause in found[next(iter(fields))]


def test_only_a_new_installation_gets_the_initial_pool(store, empty_store, catalog):
    sizes, catalog = "SELECT name, warm_pool FROM plans WHERE warm_pool > 0", catalog | {"initialWarmPool": 1}

    store.seed(catalog)
    fill(empty_store, catalog)
    assert (store.sql(sizes), empty_store.sql(sizes)) == ([], [("standard", 1)])

    empty_store.seed(catalog | {"plans": [catalog["plans"][0] | {"maxReplicas": 4}]})
    assert empty_store.sql(sizes) == [("standard", 1)]


def test_passes_over_members_come_after_those_of_every_project(store, api, pools):
    (member,) = pools.keep(1)
    store.sql("UPDATE work SET due_at = now() - interval '1h' WHERE subject_id = :id", id=member)
    tenants = {api.create(project, project=project)["id"] for project in ("default", "other")}

    with store.database.transaction() as session:
        first, later = (set(map(str, hints.take_hints(session, slots, {}).passes)) for slots in (2, 3))

    assert (first, later) == (tenants, {member})


def test_no_member_is_handed_out_while_isolation_is_in_doubt(store, api, pools):
    (member,) = pools.keep(1)
    store.sql("UPDATE clusters SET isolation = 'Unknown'")

    assert api.create("waiting")["id"] != member

    store.sql("UPDATE clusters SET isolation = 'Enforced'")
    assert api.create("served")["id"] == member


def test_each_cluster_has_its_own_pool_and_one_that_is_down_holds_up_no_other(pools, api, store):
    def warm():
        return {cluster["name"]: cluster["status"]["warm"] for cluster in api.get("/clusters").json()["items"]}

    register_cluster(api, store, "fra", region="eu", capacity=3)
    register_cluster(api, store, "nyc", region="us")
    store.sql("UPDATE clusters SET fault_reason = 'ClusterUnreachable' WHERE name = 'nyc'")
    pools.keep(2)
    assert (warm(), api.plan()["warmMessage"]) == (
        {"local": 2, "fra": 2, "nyc": 0},
        "On the cluster 'nyc': The cluster is not ready.",
    )

    claimed = api.create("warm", region="eu")
    api.create("cold", region="eu", spec=network(certSANs=["own.example.test"]))
    expect(api.patch("/clusters/local", json={"cordoned": True}), 200)
    pools.settle()

    assert (claimed["cluster"], claimed["operation"]["warm"]) == ("fra", True)
    assert warm() == {"local": 0, "fra": 1, "nyc": 0}
