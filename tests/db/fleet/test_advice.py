"""Advice comes when it is of use, to those who can follow it, and names a step that works."""

from planeyard_core.control_planes.status import set_conditions
from planeyard_core.models.conditions import READY, ConditionState
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.tables import TenantRow
from tests.support.clients.rest import expect, ready_condition
from tests.support.specs import deployment

SQLITE = {"driver": "SQLite"}


def refusal(api, path):
    return expect(api.delete(path), 409)["detail"]


def test_only_an_admin_is_sent_to_the_workers_and_only_once_a_wait_has_lasted(clock, api, serving):
    api.make("projects", name="bakery")
    tenant = api.scale(serving("acme", project="bakery"), 2)
    api.add_datastore("new", SQLITE)

    def advised():
        with api.with_key("member", "bakery") as member:
            shown = {
                "admin": api.read(tenant),
                "member": member.read(tenant),
                "events": api.events(),
                "datastore": api.get("/datastores/new").json(),
            }
        return {name for name, answer in shown.items() if "dispatcher" in str(answer)}

    assert advised() == set()
    clock.move(seconds=121)
    assert advised() == {"admin", "datastore"}
    api.scale(tenant, 3)
    assert advised() == {"datastore"}


def test_a_member_hears_that_the_api_serves_even_if_the_cause_is_hidden(api, store, serving):
    api.make("projects", name="bakery")
    tenant = serving("acme", project="bakery")
    failing = ConditionState(False, "ContainerFailing", "The API still serves. kine cannot reach db.example.test.")
    with store.database.transaction() as session:
        set_conditions(session, session.get_one(TenantRow, tenant["id"]).control_plane, {READY: failing}, utc_now())

    with api.with_key("viewer", "bakery") as member:
        message = ready_condition(member.read(tenant))["message"]

    assert (message.startswith("The API still serves. "), "db.example.test" in message) == (True, False)


def test_a_member_is_not_told_to_mend_the_installation(api, store):
    api.make("projects", name="bakery")
    store.sql("UPDATE clusters SET isolation = 'NotEnforced'")
    request = {"name": "acme", "project": "bakery"}

    with api.with_key("member", "bakery") as member:
        ours, theirs = (expect(caller.post("/tenants", json=request), 409) for caller in (api, member))

    assert (ours["reason"], "Use a CNI" in ours["detail"]) == ("ClusterNotIsolated", True)
    assert (theirs["reason"], "CNI" in str(theirs)) == ("ClusterNotIsolated", False)
    assert theirs["detail"].endswith("Ask your provider.")


def test_a_refused_deletion_advises_a_drain_only_for_the_tenants_that_one_can_take(api, store):
    api.add_datastore("lite", SQLITE)
    store.pass_checks()
    api.create("usual", spec={"dataStore": "etcd"})
    assert refusal(api, "/datastores/etcd").endswith("has 1 tenant(s). Drain it first.")
    assert refusal(api, "/clusters/local").endswith("has 1 tenant(s). Drain it first.")

    api.create("small", spec={"dataStore": "lite"} | deployment(replicas=1))
    applied = api.create("applied", spec={"dataStore": "etcd"})
    store.sql("UPDATE tenants SET managed_by = 'kubernetes' WHERE id = :id", id=applied["id"])

    assert "SQLite cannot be drained. Cordon it, and delete them first." in refusal(api, "/datastores/lite")
    assert "Drain it first. A drain skips the 1 applied with kubectl" in refusal(api, "/datastores/etcd")
    assert "Drain it first. A drain skips 2 of them" in refusal(api, "/clusters/local")


def test_a_plan_in_use_is_left_by_a_rollout(api):
    api.create("acme", plan="large")

    assert "to another plan first, as a rollout can" in refusal(api, "/plans/large")
