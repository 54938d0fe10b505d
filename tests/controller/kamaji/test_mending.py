"""`planeyard admin adopt` after an older database has been restored."""

import pytest

from tests.support.specs import ASLEEP, deployment, resource

FILES = {"configMaps": {"rules": {"data": {"a": "1"}}}, "secrets": {"login": {"stringData": {"b": "2"}}}}


@pytest.fixture
def back_up_database(installation, served, postgres):
    """Returns the function that restores it."""

    def copy():
        name = served[0].name
        postgres.rename(name, "older")
        postgres.replace(name, "older")
        return lambda: postgres.replace(name, "older")

    yield copy
    postgres.sql("DROP DATABASE IF EXISTS older")


def running(installation):
    objects = installation.kubectl.items(
        "secrets,deployments,configmaps", "--all-namespaces", "--selector=planeyard.io/tenant-id"
    )
    return {
        one["metadata"]["uid"]: one.get("data") or (one["spec"]["template"], one["spec"]["replicas"]) for one in objects
    }


def shown(tenant):
    same = ("id", "name", "project", "plan", "managedBy", "externalId", "effectiveSpec", "files", "asleep", "suspended")
    return {name: tenant[name] for name in same} | {"phase": tenant["status"]["phase"]}


def test_tenants_that_were_made_or_changed_since_come_back_as_they_run(
    installation, api, team, tenant, admin, back_up_database, until
):
    installation.store("postgresql")
    admin("create", "secret", "generic", "marker", "--from-literal=a=b")
    undeleted = api.settle(api.create("undeleted", spec=ASLEEP))
    api.succeed(api.remove(undeleted))
    restore = back_up_database()
    api.make("projects", name="bakery", externalId="customer-7")
    api.succeed(api.act(undeleted, "undelete"))
    api.succeed(api.change(tenant, spec={"dataStore": "postgresql"}))
    api.succeed(api.act(tenant, "rotate", target="serviceAccountKey", phase="start"))
    made = api.settle(
        api.create(
            "made",
            project="bakery",
            externalId="order-1",
            files=FILES,
            spec=deployment(replicas=0, nodeSelector={"a": "b"}),
        )
    )
    api.succeed(api.act(made, "suspend"))
    team.kubectl.apply(resource("applied", ASLEEP))
    team.reaches("applied", "Sleeping")
    tenants, objects = {one["id"]: shown(one) for one in api.tenants()}, running(installation)

    restore()
    installation.make_passes(tenant, 1)
    installation.make_passes(undeleted, 1)
    team.kubectl("label", "tcp/applied", "seen=again")
    team.reaches("applied", "AwaitsAdoption")
    # This raises its generation, and must not end the wait.
    for _ in range(3):
        api.act(tenant, "refresh")
    installation.reaches(tenant, "DatabaseBehind")
    assert running(installation) == objects
    outcomes = [line.outcome for line in installation.adopt(dry_run=True).values()]
    assert (len(outcomes), len(api.tenants())) == (4, 2)

    assert [line for line in installation.adopt().values() if line.is_obstacle] == []

    until(lambda: {one["id"]: shown(one) for one in api.tenants()} == tenants, "all are as they were")
    assert running(installation) == objects
    assert (api.read(made)["spec"], api.get("/projects/bakery").json()["externalId"]) == (made["spec"], "customer-7")
    assert [api.datastore(name)["status"]["tenants"] for name in ("etcd", "postgresql")] == [3, 1]
    assert installation.inside(tenant).works("get", "secret/marker")
    assert installation.adopt() == {}
    assert api.back_up(tenant)["state"] == "ready"


def test_a_tenant_that_says_storage_missing_is_mended_from_its_resources_status(
    installation, api, tenant, admin, back_up_database
):
    admin("create", "configmap", "marker")
    backup = api.back_up(tenant)
    restore = back_up_database()
    api.succeed(api.act(tenant, "restore", backupId=backup["id"]))
    storage = installation.storage_name(tenant)
    # An earlier release has not recorded the generation there.
    installation.beside(tenant).patch(f"tcp/{tenant['name']}", {"status": {"tenant": None}}, "--subresource=status")
    restore()
    installation.make_passes(tenant, 1)
    installation.reaches(tenant, "StorageMissing")

    installation.adopt()

    installation.reaches(tenant, "Ready")
    assert installation.storage_name(tenant) == storage
    assert installation.inside(tenant).works("get", "configmap/marker")


def test_a_change_is_not_forgotten_because_it_has_no_operation_or_its_number_is_used_again(
    installation, api, back_up_database
):
    guarded, edited = (api.settle(api.create(name, spec=ASLEEP)) for name in ("guarded", "edited"))
    restore = back_up_database()
    api.change(guarded, deletionProtection=True)
    spec = api.settle(api.change(edited, spec=deployment(nodeSelector={"a": "b"})))["spec"]
    for tenant in (guarded, edited):
        installation.make_passes(tenant, 1)
    restore()
    api.act(edited, "refresh")

    installation.make_passes(guarded, 1)
    for tenant in (guarded, edited):
        installation.reaches(tenant, "DatabaseBehind")
    assert len(installation.adopt()) == 2

    for tenant in (guarded, edited):
        installation.reaches(tenant, "Sleeping")
    assert (api.read(guarded)["deletionProtection"], api.read(edited)["spec"]) == (True, spec)
    assert installation.adopt() == {}
