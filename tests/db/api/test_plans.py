from planeyard_core.plans.member_fields import MemberField
from tests.support.clients.rest import expect, faults, reason
from tests.support.specs import deployment, network

LIMITS = {"apiServer": {"requests": {"cpu": "250m"}, "limits": {"memory": "1Gi"}}}


def test_a_plan_is_checked_patched_and_never_shows_its_secrets(server, api, rpc, name):
    files, path = {"secrets": {"key": {"stringData": {"k": "plain-to-see"}}}}, f"/plans/{name}"
    bad = {"name": name, "spec": {"kubernetes": {"version": "v1.31.9"}}, "dataStores": ["none"], "maxReplicas": 1}
    assert set(faults(api.post("/plans", json=bad))) == {"spec.kubernetes.version", "dataStores[0]", "maxReplicas"}

    made = api.make("plans", name=name, files=files, spec=deployment(resources=LIMITS), egressCidrs=["10.0.0.0/8"])
    patched = expect(api.patch(path, json={"storageQuota": None, "spec": deployment(replicas=3)}), 200)

    assert (made["storageQuota"], patched["storageQuota"]) == ("2Gi", None)
    assert patched["spec"] == deployment(resources=LIMITS, replicas=3)
    assert patched["files"]["secrets"] == {"key": {"keys": ["k"]}}
    assert api.patch(path, json={"files": files}).json() == patched
    assert list(faults(api.patch(path, json={"spec": {"kubernets": None}}))) == ["spec.kubernets"]
    assert "plain-to-see" not in repr([server.store.sql(f"SELECT * FROM {table}") for table in ("plans", "events")])
    assert "storageQuota" not in rpc("CreatePlan", name=f"{name}-2", storage_quota="")["plan"]


def test_the_default_moves_and_a_plan_in_use_stays(api, project, name):
    path = f"/plans/{api.make('plans', name=name)['id']}"

    try:
        api.patch(path, json={"default": True})
        assert api.get("/plans/standard").json()["default"] is False
        assert api.post("/tenants?dryRun=true", json={"name": name}).json()["plan"] == name
        assert "default plan" in expect(api.delete(path), 409)["detail"]
        assert list(faults(api.patch(path, json={"private": True}))) == ["private"]
    finally:
        expect(api.patch("/plans/standard", json={"default": True}), 200)
    api.patch(f"/projects/{project}", json={"privatePlans": [name]})
    assert project in expect(api.delete(path), 409)["detail"]
    api.patch(f"/projects/{project}", json={"privatePlans": None})
    tenant = api.create(name, plan=name, spec={"dataStore": "etcd"})
    assert tenant["id"] in expect(api.delete(path), 409)["detail"]
    api.change(tenant, plan="standard")
    expect(api.delete(path), 200)
    assert list(faults(api.patch(f"/tenants/{tenant['id']}", json={"plan": name}))) == ["plan"]
    api.make("plans", name=name)


def test_editing_a_plan_changes_no_tenant_and_changing_a_tenants_plan_does(api, rpc, name):
    api.make("plans", name=name, dataStores=["etcd"])
    tenant, other = api.create(name, plan=name), api.create(f"{name}-2")
    spec = (
        deployment(replicas=3, resources=LIMITS)
        | network(podCidr="10.9.0.0/16")
        | {"kubernetes": {"version": "v1.35.0"}}
    )

    expect(api.patch(f"/plans/{name}", json={"spec": spec, "storageQuota": "9Gi"}), 200)
    changed = api.change(other, plan=name)

    assert api.read(tenant) == tenant | {"behindPlan": True}
    assert (changed["plan"], changed["storageQuota"], changed["operation"]["kind"], changed["generation"]) == (
        name,
        "9Gi",
        "update",
        2,
    )
    assert changed["effectiveSpec"]["controlPlane"]["deployment"]["resources"] == LIMITS
    assert [changed["effectiveSpec"][key] for key in ("kubernetes", "networkProfile")] == [
        other["effectiveSpec"][key] for key in ("kubernetes", "networkProfile")
    ]
    back = rpc("UpdateTenant", id=other["id"], tenant={"plan": "standard"}, update_mask={"paths": ["plan"]})
    assert (back["tenant"]["plan"], api.read(other)["effectiveSpec"]) == ("standard", other["effectiveSpec"])
    assert "cannot be removed" in faults(api.patch(f"/tenants/{other['id']}", json={"plan": None}))["plan"]


def test_a_plan_for_other_datastores_needs_the_provider_to_name_one(server, api, name):
    tenant = server.store.pass_for_ready(api.create(name))

    refusal = faults(api.patch(f"/tenants/{tenant['id']}", json={"plan": "large"}))
    moving = api.change(tenant, plan="large", spec={"dataStore": "spare"})

    assert "is not for the datastore 'etcd'" in refusal["plan"]
    assert (moving["plan"], moving["operation"]["kind"]) == ("large", "move")


def test_replicas_stay_within_the_plans_range(api, name):
    api.make("plans", name=name, minReplicas=2, maxReplicas=3, dataStores=["etcd"])
    tenant, large = api.create(name, plan=name), api.create(f"{name}-2", spec=deployment(replicas=4))

    refusals = [api.put(f"/tenants/{tenant['id']}/scale", json={"replicas": count}) for count in (1, 4)]
    refusals.append(api.patch(f"/tenants/{large['id']}", json={"plan": name}))

    assert {faults(refusal)[MemberField.REPLICAS] for refusal in refusals} == {
        f"must be from 2 to 3 on the plan '{name}'"
    }
    api.act(api.scale(tenant, 3), "sleep")
    assert reason(api.delete("/plans/none"), 404) == "PlanNotFound"
