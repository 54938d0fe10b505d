"""Whatever runs code or claims an address on the management cluster is the provider's."""

import json

import pytest

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.status import enter_phase, set_conditions
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import merge
from planeyard_core.operations.repository import end_operation, newest_operation
from planeyard_core.operations.schemas import OperationState
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.tenants.tables import TenantRow
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import expect, faults, reason
from tests.support.specs import addons, deployment, network, resource, service, sidecar

THE_PROVIDERS = {
    "sidecar": deployment(additionalContainers=[sidecar()]),
    "init container": deployment(additionalInitContainers=[sidecar()]),
    "volume": deployment(additionalVolumes=[{"name": "scratch", "emptyDir": {}}]),
    "image": deployment(registrySettings={"registry": "own.example.test"}),
    "addon image": addons(konnectivity={"server": {"image": "own.example.test/server"}}),
    "flag": deployment(extraArgs={"apiServer": ["--v=9"]}),
    "addon flag": addons(konnectivity={"server": {"extraArgs": ["--v=9"]}}),
    "scheduling": deployment(nodeSelector={"pool": "best"}),
    "resources": deployment(resources={"apiServer": {"limits": {"memory": "64Gi"}}}),
    "token": deployment(automountServiceAccountToken=True),
    "address": network(advertiseAddress="192.0.2.9"),
    "hostname": {"controlPlane": {"ingress": {"hostname": "{id}.own.example.test"}}},
    "service type": service(serviceType="LoadBalancer"),
    "service metadata": service(additionalMetadata={"annotations": {"a": "b"}}),
    "datastore": {"dataStore": "spare"},
}


@pytest.fixture
def plan(api, name):
    """It lets a member set all that a plan can."""
    return api.make("plans", name=name, memberFields=list(MemberField), dataStores=["etcd"])["name"]


def path_of(tenant):
    return f"/tenants/{tenant['id']}"


def backup_of(server, api, tenant):
    return server.store.pass_for_taken(api.act(server.store.pass_for_ready(tenant), "backups"), tenant)["id"]


@pytest.mark.parametrize("what", THE_PROVIDERS)
def test_no_way_in_lets_a_member_set_it(server, api, member, project, plan, what):
    spec, tenant = THE_PROVIDERS[what], member.create("own", plan=plan)
    backup, before = backup_of(server, api, tenant), member.read(tenant)
    given = api.create("given", project=project, plan=plan, spec=spec)

    attempts = [
        member.post("/tenants", json={"name": "new", "plan": plan, "spec": spec}),
        member.patch(path_of(tenant), json={"spec": spec}),
        member.apply(json.dumps(resource("new", spec)), plan=plan),
        member.apply(json.dumps(resource("own", spec))),
        member.post("/tenants", json={"name": "new", "fromBackup": backup, "spec": spec}),
        member.patch(path_of(tenant), json={"plan": "standard", "spec": spec}),
        member.patch(path_of(given), json={"spec": None}),
    ]
    clone = member.create("clone", fromBackup=backup_of(server, api, given))

    assert [reason(attempt, 403) for attempt in attempts] == ["FieldNotAllowed"] * len(attempts)
    assert member.read(tenant) == before
    assert clone["effectiveSpec"] == tenant["effectiveSpec"]
    assert {one["name"] for one in member.tenants()} == {"own", "given", "clone"}


@pytest.mark.parametrize(
    "fields",
    [
        {"files": {"secrets": {"a": {"stringData": {"k": "v"}}}}},
        {"files": {"configMaps": {"a": {}}}},
        {"podSecurity": "privileged"},
        {"storageQuota": "1Ti"},
        {"externalId": "another-order"},
    ],
    ids=str,
)
def test_the_fields_beside_the_spec_are_the_providers_too(server, api, member, project, plan, fields):
    tenant, given = member.create("own", plan=plan), api.create("given", project=project, plan=plan, **fields)

    refusals = (
        member.post("/tenants", json={"name": "new", "plan": plan} | fields),
        member.patch(path_of(tenant), json=fields),
    )
    clone = member.create("clone", fromBackup=backup_of(server, api, given))

    assert [[field.split(".")[0] for field in faults(refusal, 403)] for refusal in refusals] == [list(fields)] * 2
    assert {name: clone[name] for name in fields} == {name: tenant[name] for name in fields}


def test_the_other_side_doors_are_shut(server, api, member, plan, catalog):
    tenant = member.create("own", plan=plan)
    restore = {"backupId": backup_of(server, api, tenant), "dataStore": "spare"}
    store = resource("mine", catalog["dataStores"][0]["spec"]) | {"kind": "DataStore"}
    annotated = resource("new", annotations={"planeyard.io/pod-security": "privileged"})

    assert list(faults(member.post(f"{path_of(tenant)}/restore", json=restore), 403)) == ["dataStore"]
    assert reason(member.apply(json.dumps(store)), 403) == "RoleTooLow"
    assert reason(member.apply(json.dumps(annotated)), 403) == "FieldNotAllowed"
    assert reason(member.apply(json.dumps(resource("own")), podSecurity="privileged"), 403) == "FieldNotAllowed"
    assert reason(member.delete(path_of(tenant), params={"force": True}), 403) == "RoleTooLow"
    unlisted = api.post("/plans", json={"name": "open", "memberFields": ["spec.controlPlane.deployment.extraArgs"]})
    assert list(faults(unlisted)) == ["memberFields[0]"]


def test_a_member_sets_what_the_plan_lists_and_leaves_what_the_provider_has_set(api, member, plan):
    spec = merge(
        deployment(replicas=3), network(podCidr="10.9.0.0/16"), addons(coreDNS={"replicas": 1}, konnectivity={})
    )
    tenant = member.create("own", plan=plan, spec=spec, labels={"a": "b"}, backupSchedule={"keep": 2})
    api.change(tenant, spec=THE_PROVIDERS["sidecar"])

    member.change(tenant, spec={"kubernetes": {"version": "v1.35.0"}, "addons": {"konnectivity": None}})
    scaled = member.scale(tenant, 1)

    assert scaled["spec"]["controlPlane"]["deployment"] == {"replicas": 1, "additionalContainers": [sidecar()]}
    strict = member.create("strict")
    refusal = faults(member.put(f"{path_of(strict)}/scale", json={"replicas": 2}), 403)
    assert "lets you set nothing but labels" in refusal[MemberField.REPLICAS]


def test_a_manifest_carries_nothing_of_one_plan_into_another(api, member, project, plan, name):
    rich = f"{name}-rich"
    api.make(
        "plans",
        name=rich,
        spec=THE_PROVIDERS["sidecar"] | addons(coreDNS={}),
        memberFields=[MemberField.REPLICAS],
        dataStores=["etcd"],
    )
    tenant = member.create("own", plan=rich)
    api.change(tenant, spec=THE_PROVIDERS["flag"])
    exported = member.get(f"{path_of(tenant)}/manifest", params={"format": "json"}).json()

    assert member.applied(json.dumps(exported))["generation"] == 2
    edited = member.applied(json.dumps(merge(exported, {"spec": deployment(replicas=4)})))
    assert edited["spec"] == merge(THE_PROVIDERS["flag"], deployment(replicas=4))
    assert "coreDNS" in member.applied(json.dumps(resource("bare")), plan=rich)["effectiveSpec"]["addons"]
    moved = member.applied(json.dumps(exported), plan=plan)
    assert (moved["plan"], "additionalContainers" in json.dumps(moved["effectiveSpec"])) == (plan, False)
    assert (
        reason(member.apply(json.dumps(merge(exported, {"metadata": {"name": "copy"}})), plan=plan), 403)
        == "FieldNotAllowed"
    )


def test_a_choice_made_on_one_plan_is_not_carried_to_one_that_forbids_it(member, plan):
    tenant = member.create("own", plan=plan, spec=deployment(replicas=5) | network(podCidr="10.9.0.0/16"))

    refusal = faults(member.patch(path_of(tenant), json={"plan": "standard"}), 403)
    changed = member.change(tenant, plan="standard", spec=deployment(replicas=None))

    assert list(refusal) == [MemberField.REPLICAS]
    assert changed["effectiveSpec"]["controlPlane"]["deployment"]["replicas"] == 1


@pytest.mark.parametrize("removal", [{"coreDNS": None}, {"coreDNS": {"replicas": None}}, None], ids=str)
def test_an_addons_settings_can_be_given_up_on_the_way_to_a_plan_that_keeps_it(member, plan, removal):
    tenant = member.create("own", plan=plan, spec=addons(coreDNS={"replicas": 3}), labels={"a": "b"})

    changed = member.change(tenant, plan="complete", spec={"addons": removal})

    assert (changed["effectiveSpec"]["addons"]["coreDNS"], changed["labels"]) == ({"replicas": 2}, {"a": "b"})


def test_a_manifest_pins_only_what_it_changes_and_can_leave_a_plan(server, member, project, plan):
    tenant = member.create("own", plan=plan)
    exported = member.get(f"{path_of(tenant)}/manifest", params={"format": "json"}).json()
    scaled = json.dumps(merge(exported, {"spec": deployment(replicas=5)}))

    assert member.applied(scaled)["spec"] == deployment(replicas=5)
    assert member.applied(json.dumps(resource("own")), plan="standard")["spec"] == {}
    many = "\n".join(json.dumps(resource(f"t{number}")) for number in range(11))
    assert "more than 10" in expect(member.apply(many), 403)["detail"]
    with server.store.database.transaction() as session:
        advisory_lock(session, f"upload/{member.get(f'/projects/{project}').json()['id']}")
        assert reason(member.apply(scaled), 429) == "UploadInProgress"


def test_a_private_plan_is_only_for_the_projects_that_list_it(server, api, member, project, name):
    api.make("plans", name=name, private=True, spec=THE_PROVIDERS["sidecar"])
    tenant, given = member.create("own"), api.create("given", project=project, plan=name, spec={"dataStore": "etcd"})
    attempts = [
        lambda: member.post("/tenants", json={"name": "new", "plan": name}),
        lambda: member.patch(path_of(tenant), json={"plan": name}),
        lambda: member.apply(json.dumps(resource("applied")), plan=name),
        lambda: member.post("/tenants", json={"name": "clone", "fromBackup": backup}),
    ]
    backup = backup_of(server, api, given)

    assert [faults(attempt())["plan"].count(name) for attempt in attempts] == [1] * 4
    expect(member.get(f"/plans/{name}"), 200)
    expect(api.patch(f"/projects/{project}", json={"privatePlans": [name]}), 200)
    assert [attempt().status_code for attempt in attempts] == [202] * 4


def test_a_member_reads_the_reason_of_a_fault_but_not_what_the_providers_servers_said(server, api, member, project):
    tenant = member.create("web")
    fault = ConditionState(False, "DataStoreRefused", "PostgreSQL refused: no entry for host 10.9.8.7")
    with server.store.database.transaction() as session:
        row = session.get_one(TenantRow, tenant["id"])
        operation = newest_operation(session, row)
        operation.error_reason, operation.error_message = fault[1:]
        end_operation(session, row, operation, OperationState.FAILED)
        set_conditions(session, row.control_plane, {"Ready": fault, "DataStoreReady": fault}, utc_now())
        enter_phase(session, row.control_plane, Phase.FAILED, fault)
    paths = [f"/tenants/{tenant['id']}", f"/operations/{operation.id}", f"/tenants?project={project}"]

    def read(client):
        texts = [client.get(path).text for path in (*paths, f"/events?project={project}")]
        texts.append(client.patch(paths[0], json={"labels": {"a": "b"}}).text)
        pages = Dashboard(server.url, client.token)
        return [*texts, pages.see(paths[0]).text, pages.see("/dashboard").text]

    assert all("10.9.8.7" in text for text in read(api))
    assert [text for text in read(member) if "10.9.8.7" in text] == []
    assert member.outcome(tenant)["error"]["reason"] == "DataStoreRefused"
