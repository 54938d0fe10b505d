"""A second seed, as at each `helm upgrade`, beside what the API has changed since the first."""

from copy import deepcopy

import pytest

from tests.support.clients.rest import Rest, expect
from tests.support.servers.api_thread import api_thread


@pytest.fixture
def api(store):
    with api_thread(store) as url, Rest(url, store.key) as client:
        expect(client.patch("/plans/standard", json={"backupSchedule": {"keep": 30}, "maxReplicas": 9}), 200)
        expect(client.patch("/datastores/etcd", json={"spec": {"cordoned": True}}), 202)
        expect(client.patch("/projects/other", json={"quota": {"tenants": 2}}), 200)
        yield client


def settings(api):
    plan, store = api.get("/plans/standard").json(), api.get("/datastores/etcd").json()
    quota = api.get("/projects/other").json()["quota"]
    return plan["backupSchedule"]["keep"], plan["maxReplicas"], store["spec"].get("cordoned"), quota["tenants"]


@pytest.mark.parametrize("is_remembered", [True, False], ids=["second seed", "first seed after an upgrade"])
def test_the_same_catalog_changes_nothing(api, store, catalog, is_remembered):
    cursor, catalog = api.newest_cursor(), deepcopy(catalog)
    if not is_remembered:
        store.sql("UPDATE clusters SET sealed_catalog = NULL")
        del catalog["plans"][0]["backupSchedule"]

    store.seed(catalog)

    assert settings(api) == (30, 9, True, 2)
    assert [event["type"] for event in api.events(cursor=cursor)] == []


def test_what_the_api_has_deleted_stays_deleted(api, store, catalog):
    for path in ("/plans/complete", "/versions/v1.33.4"):
        expect(api.delete(path), 200)

    store.seed(catalog)

    assert [api.get(path).status_code for path in ("/plans/complete", "/versions/v1.33.4")] == [404, 404]


def test_only_what_has_changed_in_the_catalog_is_applied(api, store, catalog):
    edited = deepcopy(catalog) | {"projects": [{"name": "other", "quota": {"replicas": 5}}]}
    edited["plans"][0] |= {"storageQuota": None, "spec": {"networkProfile": {"port": 443}}}
    edited["dataStores"][0]["spec"]["capacity"] = 4

    store.seed(edited)

    plan = api.get("/plans/standard").json()
    assert settings(api) == (30, 9, True, 2)
    assert (plan["storageQuota"], plan["spec"]) == (
        None,
        {"networkProfile": {"port": 443}, "audit": {"level": "Metadata"}},
    )
    assert api.get("/datastores/etcd").json()["spec"]["capacity"] == 4
    assert api.get("/projects/other").json()["quota"]["replicas"] == 5
    store.seed(catalog)
    assert api.get("/plans/standard").json()["storageQuota"] == "2Gi"
    assert "capacity" not in api.get("/datastores/etcd").json()["spec"]


def test_the_default_plan_is_backed_up_daily_unless_the_catalog_says_otherwise(api, store):
    store.seed({"plans": [{"name": "silent", "default": True}, {"name": "extra"}]})

    assert api.create("acme")["backupSchedule"] == {"intervalSeconds": 86400, "keep": 7}
    assert api.get("/plans/extra").json()["backupSchedule"] is None


def test_what_the_api_has_set_inside_an_object_outlives_the_catalogs_part_of_it(api, store):
    store.seed(
        {"plans": [{"name": "standard", "default": True}], "projects": [{"name": "other", "quota": {"replicas": 5}}]}
    )
    expect(api.patch("/plans/standard", json={"backupSchedule": {"keep": 30}}), 200)

    store.seed({"plans": [{"name": "standard"}, {"name": "next", "default": True}], "projects": ["other"]})

    assert settings(api) == (30, 9, True, 2)
    assert api.get("/projects/other").json()["quota"].get("replicas") is None
