"""What a relocation accepts, and what becomes of the rows. Real pods are relocated in the tier `e2e`."""

import pytest

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.workflows.relocations import get_relocation, swap_logins
from planeyard_core.workflows.schemas import Stage
from tests.support.clients.rest import expect, faults, reason
from tests.support.servers.registered import cluster_gateway

LOGIN = {"username": {"content": "dXNlcg=="}, "password": {"content": "c2VjcmV0"}}


def relocate(api, tenant, cluster="fra", **fields):
    return api.post(f"/tenants/{tenant['id']}/relocate", json={"cluster": cluster, **fields})


@pytest.mark.parametrize(
    ("theirs", "can_move"),
    [
        (cluster_gateway(), True),
        (cluster_gateway(port=443), True),
        (cluster_gateway("fra.example.test", otherDomains=["k8s.example.test"]), True),
        (cluster_gateway("fra.example.test"), False),
        (cluster_gateway(port=8443), False),
        (cluster_gateway(address="192.0.2.2"), False),
        (None, False),
    ],
)
def test_an_endpoint_that_cannot_move_is_refused_unless_a_new_one_is_accepted(
    api, add_cluster, serving, theirs, can_move
):
    expect(api.patch("/clusters/local", json={"gateway": cluster_gateway()}), 200)
    tenant = serving("acme")
    add_cluster("fra", gateway=theirs)

    if not can_move:
        assert reason(relocate(api, tenant)) == "EndpointCannotMove"
        assert api.read(tenant) == tenant
    moving = expect(relocate(api, tenant, acceptNewEndpoint=not can_move), 202)

    operation = moving["operation"]
    assert (moving["cluster"], operation["kind"], bool(operation["warnings"])) == ("fra", "relocate", not can_move)
    if can_move:
        assert moving["effectiveSpec"]["controlPlane"]["gateway"]["hostname"].startswith(
            f"{tenant['id']}.k8s.example.test"
        )


def test_what_cannot_be_relocated_is_refused_with_its_cause(api, store, add_cluster, serving):
    api.add_datastore("file", {"driver": "SQLite"})
    tenant, on_spare, on_file = serving("acme"), serving("b", plan="large"), serving("c", spec={"dataStore": "file"})
    add_cluster("fra", dataStores=["etcd", "file"])
    add_cluster("full", capacity=0)
    add_cluster("lost")
    store.sql("UPDATE clusters SET fault_reason = 'ClusterUnreachable' WHERE name = 'lost'")

    def refused(which, cluster="fra", status=409):
        return reason(relocate(api, which, cluster, acceptNewEndpoint=True), status)

    assert [refused(tenant, "local"), refused(tenant, "full"), refused(tenant, "lost", 503)] == [
        "AlreadyThere",
        "NoRoom",
        "NoClusterReady",
    ]
    assert (refused(on_spare), refused(on_file)) == ("DataStoreOutOfReach", "NotRelocatable")
    assert "on offer: fra, full" in faults(relocate(api, tenant, "typo"))["cluster"]
    assert "relocating" in faults(api.patch(f"/tenants/{tenant['id']}", json={"cluster": "fra"}))["cluster"]
    expect(relocate(api, tenant, acceptNewEndpoint=True), 202)
    assert refused(tenant, "local") == "OperationInProgress"


@pytest.mark.parametrize("verb", ["suspend", "delete"])
@pytest.mark.parametrize(
    ("stage", "cluster"), [("Preparing", "local"), ("MovingEndpoint", "local"), ("StoppingOldPods", "fra")]
)
def test_a_suspension_or_a_deletion_ends_it_on_the_side_that_serves(
    api, store, add_cluster, serving, verb, stage, cluster
):
    tenant, login = serving("acme"), "SELECT storage_user FROM control_planes"
    before = store.sql(login)
    add_cluster("fra")
    expect(relocate(api, tenant, acceptNewEndpoint=True), 202)
    if stage != "Preparing":
        with store.database.transaction() as session:
            plane = get_control_plane(session, tenant["id"])
            swap_logins(plane, relocation := get_relocation(session, plane.workflow_id))
            relocation.workflow.stage = Stage(stage)

    ended = api.remove(tenant) if verb == "delete" else api.act(tenant, verb)

    stayed = cluster == "local"
    assert (ended["cluster"], ended["effectiveSpec"] == tenant["effectiveSpec"], store.sql(login) == before) == (
        cluster,
        stayed,
        stayed,
    )
    assert store.sql("SELECT name FROM work JOIN clusters c ON c.id = cluster_id WHERE kind = 'tenant'") == [(cluster,)]
    leftovers = {one["name"]: one["status"]["leftovers"] for one in api.get("/clusters").json()["items"]}
    assert leftovers == {"local": int(not stayed), "fra": int(stayed)}


def test_a_login_that_a_relocation_has_left_is_given_to_nobody_else(api, store, add_cluster, serving):
    tenant = serving("acme", spec={"dataStoreUsername": "acme"})
    store.sql("UPDATE control_planes SET owns_storage = true")
    add_cluster("fra")
    expect(relocate(api, tenant, acceptNewEndpoint=True), 202)
    with store.database.transaction() as session:
        plane = get_control_plane(session, tenant["id"])
        swap_logins(plane, get_relocation(session, plane.workflow_id))

    assert (
        reason(api.post("/tenants", json={"name": "next", "spec": {"dataStoreUsername": "ACME"}})) == "StorageNameTaken"
    )


def lose(store, name):
    store.sql("UPDATE clusters SET fault_reason = 'ClusterUnreachable' WHERE name = :name", name=name)


def test_no_tenant_settles_elsewhere_with_the_login_of_a_lost_cluster(api, store, add_cluster, serving):
    add_cluster("fra")
    leaving, deleted = serving("a", cluster="fra"), store.pass_for_deleted(api.remove(serving("b", cluster="fra")))
    lose(store, "fra")
    expect(relocate(api, leaving, "local", acceptNewEndpoint=True), 202)
    assert "old datastore login" in api.delete("/clusters/fra").json()["detail"]
    store.sql("UPDATE workflows SET stage = 'StartingPods'")
    assert api.delete("/clusters/fra").is_success

    assert api.act(deleted, "undelete")["cluster"] == "local"

    assert reason(api.post(f"/tenants/{deleted['id']}/suspend")) == "OperationInProgress"
    assert api.remove(deleted)["cluster"] == "fra"


def test_a_tenant_that_outlives_its_cluster_comes_back_without_a_hostname_that_was_taken(
    api, store, add_cluster, serving
):
    route = {"controlPlane": {"ingress": {"hostname": "acme.example.test"}}}
    add_cluster("fra")
    deleted = store.pass_for_deleted(api.remove(serving("a", cluster="fra", spec=route)))
    assert api.delete("/clusters/fra").is_success
    serving("b", spec=route)

    back = api.act(deleted, "undelete")

    assert (back["spec"].get("controlPlane", {}).get("ingress"), bool(back["operation"]["warnings"])) == (None, True)


def test_a_cluster_stays_while_it_has_a_deleted_tenant_whose_login_cannot_be_ended(api, store, add_cluster, serving):
    api.add_datastore("bus", {"driver": "NATS", "endpoints": ["127.0.0.1:4222"], "basicAuth": LOGIN})
    add_cluster("fra", dataStores=["bus"])
    store.pass_for_deleted(api.remove(serving("a", cluster="fra", spec={"dataStore": "bus"})))

    assert "could come back nowhere else" in api.delete("/clusters/fra").json()["detail"]
