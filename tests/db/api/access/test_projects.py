import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from planeyard_core.plans.member_fields import MemberField
from tests.support.clients.rest import expect, faults, reason
from tests.support.specs import deployment, resource


@pytest.fixture
def limit(api, project):
    return lambda **quota: expect(api.patch(f"/projects/{project}", json={"quota": quota}), 200)


def used(api, project):
    return api.get(f"/projects/{project}").json()["used"]


def test_a_project_is_made_found_changed_and_deleted(api, rpc, name):
    body, key = {"name": name, "externalId": name, "quota": {"tenants": 2}}, {"Idempotency-Key": name}
    assert "Location" not in api.post("/projects?dryRun=true", json=body).headers

    made = api.post("/projects", json=body, headers=key)
    project, path = expect(made, 201), made.headers["Location"]

    assert expect(api.post("/projects", json=body, headers=key), 201) == project == api.get(f"/projects/{name}").json()
    assert api.get("/projects", params={"externalId": name}).json()["items"] == [project]
    assert reason(api.post("/projects", json=body)) == "NameTaken"
    assert api.patch(path, json={"quota": {"replicas": 4}}).json()["quota"] == {"tenants": 2, "replicas": 4}
    assert reason(api.patch(path, json={}, headers={"If-Match": project["etag"]}), 412) == "StaleEtag"
    assert list(faults(api.patch(path, json={"quota": {"tenant": None}}))) == ["quota.tenant"]
    assert list(faults(api.patch(path, json={"quota": {"tenants": -1}}))) == ["quota.tenants"]
    assert list(faults(api.patch(path, json={"privatePlans": ["none"]}))) == ["privatePlans[0]"]
    assert rpc("UpdateProject", id=name, update_mask={"paths": ["quota.tenants"]})["project"]["quota"] == {
        "replicas": 4
    }
    expect(api.delete(path), 200)
    assert reason(api.get(path), 404) == "ProjectNotFound"


def test_a_project_that_takes_a_deleted_ones_name_inherits_nothing(server, api, member, project):
    tenant, path = server.store.pass_for_ready(member.create("own")), f"/projects/{project}"
    backup = member.act(tenant, "backups")

    assert "has tenants" in expect(api.delete(path), 409)["detail"]
    server.store.sql("UPDATE tenants SET deleted_at = now() WHERE id = :id", id=tenant["id"])
    server.store.sql("UPDATE control_planes SET deleted_at = now(), phase = 'Deleting' WHERE id = :id", id=tenant["id"])
    assert "has backups" in expect(api.delete(path), 409)["detail"]
    server.store.sql("UPDATE backups SET deleted_at = now() WHERE id = :id", id=backup["id"])
    expect(api.delete(path), 200)

    assert reason(member.get("/tenants"), 401) == "ApiKeyRevoked"
    api.make("projects", name=project)
    heir = api.with_key("member", project)
    assert [event["type"] for event in heir.events()] == ["project.created", "api_key.created"]
    assert api.events(project=project) == heir.events()
    assert heir.get(f"/operations/{tenant['operation']['id']}").status_code == 404


def test_fifty_racing_creates_against_a_quota_of_five_make_five(api, member, project, limit):
    limit(tenants=5)

    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda number: member.post("/tenants", json={"name": f"t{number}"}), range(50)))

    assert sorted(answer.json().get("reason", "") for answer in answers) == [""] * 5 + ["ProjectQuotaExceeded"] * 45
    assert (len(member.tenants()), used(member, project)["tenants"]) == (5, 5)
    member.remove(member.tenants()[0])
    assert member.create("next")["project"] == project


def test_racing_scales_stay_within_the_quota_of_replicas(api, project, limit):
    tenants = [api.create(f"t{number}", project=project) for number in range(12)]
    limit(replicas=18)

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda t: api.put(f"/tenants/{t['id']}/scale", json={"replicas": 3}), tenants))

    assert sorted(answer.status_code for answer in answers) == [202] * 3 + [409] * 9
    assert used(api, project) == {"tenants": 12, "replicas": 18}


def test_uploads_and_scales_in_one_project_do_not_deadlock(api, project):
    tenants = [api.create(f"t{number}", project=project, plan="tooled") for number in range(8)]

    def change(number):
        if number % 2:
            return api.apply(json.dumps(resource(f"new{number}")), project=project, plan="tooled")
        return api.put(f"/tenants/{tenants[number // 2]['id']}/scale", json={"replicas": 3})

    with ThreadPoolExecutor(8) as pool:
        assert {answer.status_code for answer in pool.map(change, range(16))} == {202}


def test_every_way_to_more_replicas_is_counted_and_a_lower_quota_stops_nothing(api, project, limit, name):
    api.make("plans", name=name, spec=deployment(replicas=2), dataStores=["etcd"])
    tenant, other = (api.create(one, project=project, plan=name) for one in ("a", "b"))
    path, both = (
        f"/tenants/{tenant['id']}",
        "\n".join(json.dumps(resource(one, deployment(replicas=1))) for one in "cd"),
    )
    api.act(other, "sleep")
    api.patch(f"/plans/{name}", json={"spec": deployment(replicas=4)})
    limit(replicas=5)

    refusals = [
        api.patch(path, json={"spec": deployment(replicas=4)}),
        api.post(f"{path}/refresh"),
        api.patch(path, json={"plan": "large", "spec": deployment(replicas=4) | {"dataStore": "etcd"}}),
        api.post("/tenants", json={"name": "c", "project": project, "plan": name}),
        api.apply(both, project=project),
    ]

    assert [list(faults(refusal, 409)) for refusal in refusals] == [[MemberField.REPLICAS]] * 5
    assert used(api, project) == {"tenants": 2, "replicas": 4}
    limit(replicas=1, tenants=0)
    api.act(other, "wake")
    api.scale(tenant, 1)
