"""Giving a tenant to another project. That its pods stay and its credentials stop working is a controller test."""

import json
from contextlib import closing

import pytest

from tests.db.dashboard.screens import confirm
from tests.support.clients.command import Planeyard
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import expect, faults, reason
from tests.support.specs import deployment, resource


@pytest.fixture
def tenant(server, api, project):
    return server.store.pass_for_ready(api.create("shop", project=project, externalId="order-1"))


@pytest.fixture
def buyer(api, name):
    return api.make("projects", name=f"{name}-buyer")["name"]


def transfer(api, tenant, **body):
    return api.post(f"/tenants/{tenant['id']}/transfer", json=body)


def test_the_former_project_keeps_no_way_to_the_tenant_or_its_backups(server, api, member, project, buyer, tenant):
    backup = server.store.pass_for_taken(api.act(tenant, "backups"), tenant)

    given = api.act(tenant, "transfer", project=buyer)

    assert (given["operation"]["kind"], given["effectiveSpec"]) == ("transfer", tenant["effectiveSpec"])
    assert "rotate its CA" in json.dumps(given)
    paths = (f"/tenants/{tenant['id']}", f"/backups/{backup['id']}", f"/operations/{given['operation']['id']}")
    assert [member.get(path).status_code for path in paths] == [404] * 3
    assert (member.tenants(), member.get("/backups").json()["items"]) == ([], [])
    assert reason(member.post("/tenants", json={"name": "copy", "fromBackup": backup["id"]}), 404) == "BackupNotFound"
    assert member.events()[-1]["data"] == {"direction": "out", "tenantName": "shop", "externalId": "order-1"}
    assert member.events()[-2]["type"] == "operation.superseded"
    with api.with_key("member", buyer) as new:
        assert [new.get(path).status_code for path in paths] == [200] * 3
        seen = new.events(tenantId=tenant["id"])
        assert (seen[0]["type"], seen[0]["data"]["direction"]) == ("tenant.transferred", "in")
        assert f'"{project}"' not in json.dumps(seen)
        # The second is the one that names the new project in its file.
        assert len(new.get("/backups").json()["items"]) == 2


def test_usage_splits_at_each_transfer_and_pages_lose_nothing(server, api, member, project, buyer, tenant):
    api.act(tenant, "transfer", project=buyer, name="store")
    api.act(tenant, "transfer", project=project, name="back")
    for statement in (
        "UPDATE usage_spans SET started_at = '2020-01-01Z', state = 'ready', cause = NULL WHERE tenant_id = :id",
        "UPDATE former_owners SET ended_at = '2020-01-02Z' WHERE tenant_id = :id AND tenant_name = 'shop'",
        "UPDATE former_owners SET started_at = '2020-01-02Z', ended_at = '2020-01-04Z' "
        "WHERE tenant_id = :id AND tenant_name = 'store'",
        "UPDATE tenants SET owned_since = '2020-01-04Z' WHERE id = :id",
    ):
        server.store.sql(statement, id=tenant["id"])

    def days(client, **filters):
        query, token = {"start": "2020-01-01", "end": "2020-01-08", "tenantId": tenant["id"], "pageSize": 1}, ""
        while token is not None:
            page = expect(client.get("/usage", params=query | filters | {"pageToken": token}), 200)
            token = page["nextPageToken"]
            yield from ((one["project"], one["tenantName"], one["readySeconds"] / 86400) for one in page["items"])

    theirs = [(project, "back", 4), (project, "shop", 1)]
    assert sorted(days(api)) == sorted([*theirs, (buyer, "store", 2)])
    assert sorted(days(member)) == sorted(days(api, project=project)) == theirs


def test_what_the_new_project_cannot_take_is_refused_and_changes_nothing(api, project, buyer, tenant, name):
    api.create("shop", project=buyer)
    api.make("plans", name=name, minReplicas=2, spec=deployment(replicas=2))
    before = api.read(tenant)

    assert list(faults(transfer(api, tenant, project="nobody"))) == ["project"]
    assert list(faults(transfer(api, tenant, project=buyer, plan="none"))) == ["plan"]
    assert reason(transfer(api, tenant, project=project)) == "AlreadyThere"
    assert list(faults(transfer(api, tenant, project=buyer), 409)) == ["name"]
    assert "replicas" in transfer(api, tenant, project=buyer, name="store", plan=name).json()["detail"]
    dry = api.post(f"/tenants/{tenant['id']}/transfer?dryRun=true", json={"project": buyer, "name": "store"})
    assert expect(dry, 202)["project"] == buyer
    api.patch(f"/projects/{buyer}", json={"quota": {"tenants": 1}})
    assert transfer(api, tenant, project=buyer, name="store").json()["reason"] == "ProjectQuotaExceeded"
    assert api.read(tenant) == before


def test_it_frees_the_former_projects_quota(api, project, buyer, tenant):
    api.patch(f"/projects/{project}", json={"quota": {"tenants": 1}})
    api.act(tenant, "transfer", project=buyer)

    assert api.create("shop", project=project, externalId="order-1")["project"] == project


def test_a_new_plans_spec_waits_for_a_refresh(api, buyer, tenant):
    given = api.act(tenant, "transfer", project=buyer, plan="complete")

    assert (given["plan"], given["effectiveSpec"]) == ("complete", tenant["effectiveSpec"])
    assert [one["id"] for one in api.tenants(project=buyer, behindPlan=True)] == [tenant["id"]]
    assert "coreDNS" in api.act(tenant, "refresh")["effectiveSpec"]["addons"]


def test_grpc_the_command_and_the_dashboard_transfer_too(server, api, rpc, project, buyer, tenant):
    assert rpc("TransferTenant", id=tenant["id"], project=buyer, name="store")["tenant"]["name"] == "store"

    planeyard = Planeyard(server.url, server.token)
    assert planeyard.json("tenants", "transfer", tenant["id"], project, "--no-wait")["project"] == project

    with closing(Dashboard(server.url, server.token)) as admin:
        form = f"/tenants/{tenant['id']}/transfer"
        assert admin.send_form(form, project="nobody").errors.keys() == {"project"}
        assert buyer in confirm(admin, form, {"project": buyer}).text
    assert api.read(tenant)["project"] == buyer


def test_a_manifest_names_its_project_by_annotation(api, member, buyer):
    def naming(name, project):
        return resource(name, annotations={"planeyard.io/project": project})

    place = "metadata.annotations.planeyard.io/project"
    assert api.applied(json.dumps(naming("a", buyer)))["project"] == buyer
    assert api.applied(json.dumps(naming(buyer, buyer)), project="other")["project"] == "other"
    assert list(faults(api.apply(json.dumps(naming("b", "nobody"))))) == [f"documents[0].{place}"]
    both = "\n---\n".join(map(json.dumps, (naming("b", buyer), naming("c", "other"))))
    assert list(faults(api.apply(both))) == [f"documents[1].{place}"]
    assert member.apply(json.dumps(naming("d", buyer))).is_client_error
    assert [one["name"] for one in api.tenants(project=buyer)] == ["a"]
