from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from planeyard_core.access.service import add_admin_key
from tests.support.clients.rest import expect, faults

TABLES = ("tenants", "operations", "work", "control_plane_keys", "idempotency_keys", "grants")


def everything(server):
    return {table: sorted(map(repr, server.store.sql(f"SELECT * FROM {table}"))) for table in TABLES}


def test_a_name_is_enough(api, name):
    response = api.post("/tenants", json={"name": name})

    tenant = expect(response, 202)
    assert response.headers["Location"] == f"/tenants/{tenant['id']}"
    assert response.headers["ETag"] == f'"{tenant["etag"]}"'
    assert tenant == api.read(tenant)
    assert {key: tenant[key] for key in ("project", "plan", "externalId", "labels", "managedBy", "generation")} == {
        "project": "default",
        "plan": "standard",
        "externalId": None,
        "labels": {},
        "managedBy": "api",
        "generation": 1,
    }
    assert [tenant["status"][key] for key in ("phase", "cluster", "dataStore")] == ["Provisioning", "local", "etcd"]
    assert [tenant["operation"][key] for key in ("kind", "state", "stage")] == ["create", "pending", "Queued"]
    assert tenant["spec"] == {}


def test_the_spec_is_merged_over_the_plan_and_kept_as_given(api, name):
    spec = {"networkProfile": {"port": 7443}}

    tenant = api.create(name, plan="large", spec=spec)

    assert tenant["spec"] == spec
    effective = tenant["effectiveSpec"]
    assert (effective["networkProfile"]["port"], effective["controlPlane"]["deployment"]["replicas"]) == (7443, 3)
    assert effective["networkProfile"]["serviceCidr"] == "10.96.0.0/16"
    assert tenant["status"]["dataStore"] == "spare"


def test_a_name_is_unique_in_its_project_only(api, name):
    first, second = api.create(name), api.create(name, project="other")

    problem = expect(api.post("/tenants", json={"name": name}), 409)

    assert problem["reason"] == "NameTaken"
    assert first["status"]["namespace"] != second["status"]["namespace"]


def test_long_names_that_share_a_start_get_their_own_namespaces(api, name):
    namespaces = {api.create(name.ljust(39, "x") + "-" + "y" * 22 + end)["status"]["namespace"] for end in "ab"}

    assert len(namespaces) == 2
    assert all(len(namespace) <= 63 and "--" not in namespace for namespace in namespaces)


def test_every_faulty_field_is_named_and_nothing_is_stored(api, server, name):
    before = everything(server)
    spec = {"dataStore": "nope", "kubernetes": {"version": "1.99.0"}, "networkProfile": {"podCidr": "10.96.0.0/20"}}

    found = faults(api.post("/tenants", json={"name": name, "project": "nope", "plan": "gold", "spec": spec}))

    assert found == {
        "project": "there is no project 'nope'",
        "plan": "'gold' does not exist; on offer: complete, large, standard, tooled",
        "spec.dataStore": "'nope' does not exist; on offer: etcd, spare",
        "spec.kubernetes.version": "v1.99.0 is not on offer; on offer: v1.33.4, v1.34.3, v1.35.0",
        "spec.networkProfile.podCidr": "overlaps the Service range 10.96.0.0/16",
    }
    assert everything(server) == before


def test_text_stays_text(api, name):
    text = '\'); DROP TABLE tenants; -- %s {0} "é😀"'

    tenant = api.create(name, externalId=text)

    assert [found["id"] for found in api.tenants(externalId=text)] == [tenant["id"]]
    assert api.read(tenant)["externalId"] == text


def test_a_merge_patch_merges_replaces_and_removes(api, name):
    spec = {"networkProfile": {"port": 7443, "certSANs": ["a.test"]}, "controlPlane": {"deployment": {"replicas": 2}}}
    tenant = api.create(name, labels={"a": "1", "b": "2"}, externalId="order-1", spec=spec)

    patch = {"networkProfile": {"certSANs": ["b.test"]}, "controlPlane": None}
    changed = api.change(tenant, labels={"a": None, "c": "3"}, externalId=None, spec=patch)

    assert (changed["labels"], changed["externalId"]) == ({"b": "2", "c": "3"}, None)
    assert changed["spec"] == {"networkProfile": {"port": 7443, "certSANs": ["b.test"]}}
    assert changed["effectiveSpec"]["controlPlane"]["deployment"]["replicas"] == 1
    assert (changed["generation"], changed["operation"]["kind"]) == (2, "update")
    assert api.outcome(tenant, 0)["state"] == "superseded"


def test_only_a_change_of_the_effective_spec_starts_an_operation(api, name):
    tenant = api.create(name)

    assert api.change(tenant) == tenant
    labelled = api.change(tenant, labels={"a": "1"}, spec={"controlPlane": {"deployment": {"replicas": 1}}})

    assert labelled["etag"] != tenant["etag"]
    assert (labelled["generation"], labelled["operation"]) == (1, tenant["operation"])


@pytest.mark.parametrize(
    ("patch", "field", "message"),
    [
        ({"name": "new"}, "name", "cannot be changed"),
        ({"status": {}}, "status", "is read-only"),
        ({"labels": {"a b": "1"}}, "labels.a b", "must be an optional DNS prefix"),
        ({"spec": {"dataStore": "nope"}}, "spec.dataStore", "'nope' does not exist"),
        ({"spec": {"networkProfile": {"podCidr": "10.1.0.0/16"}}}, "spec.networkProfile.podCidr", "cannot be"),
        ({"spec": {"networkProfile": {"prot": 1}}}, "spec.networkProfile.prot", "unknown field; did you mean 'port'"),
        ({"spec": {"networkProfil": None}}, "spec.networkProfil", "unknown field; did you mean 'networkProfile'"),
        ({"spec": {"kubernetes": {"version": "v1.20.0"}}}, "spec.kubernetes.version", "v1.20.0 is not on offer"),
    ],
)
def test_a_bad_patch_changes_nothing(api, name, patch, field, message):
    tenant = api.create(name)

    found = faults(api.patch(f"/tenants/{tenant['id']}", json={"externalId": "changed", **patch}))

    assert found[field].startswith(message)
    assert api.read(tenant) == tenant


def test_scale_reads_and_writes_the_replicas(api, name):
    tenant = api.create(name)
    path = f"/tenants/{tenant['id']}/scale"

    assert expect(api.get(path), 200) == {"replicas": 1}
    assert api.scale(tenant, 0)["operation"]["kind"] == "scale"
    assert expect(api.get(path), 200) == {"replicas": 0}
    for bad in (-1, 16, "2", True, 1.5, None):
        assert list(faults(api.put(path, json={"replicas": bad}))) == ["replicas"]


@pytest.mark.parametrize(
    ("method", "suffix", "body"),
    [("PATCH", "", {"externalId": "x"}), ("PUT", "/scale", {"replicas": 2}), ("DELETE", "", None)],
)
def test_a_stale_etag_is_refused(api, name, method, suffix, body):
    stale = api.create(name)
    current = api.change(stale, labels={"a": "1"})

    def send(etag):
        return api.request(method, f"/tenants/{stale['id']}{suffix}", json=body, headers={"If-Match": f'"{etag}"'})

    assert expect(send(stale["etag"]), 412)["reason"] == "StaleEtag"
    assert api.read(stale) == current
    expect(send(current["etag"]), 202)


def test_of_racing_edits_with_one_etag_one_wins(api, name):
    tenant = api.create(name)

    def edit(number):
        headers = {"If-Match": tenant["etag"]}
        return api.patch(f"/tenants/{tenant['id']}", json={"externalId": str(number)}, headers=headers).status_code

    with ThreadPoolExecutor(10) as pool:
        assert sorted(pool.map(edit, range(10))) == [202] + [412] * 9


def test_racing_edits_without_etags_all_land(api, name):
    tenant = api.create(name)

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda number: api.change(tenant, labels={f"k{number}": "v"}), range(10)))

    assert len(api.read(tenant)["labels"]) == 10


def test_a_dry_run_checks_everything_and_stores_nothing(api, server, name):
    tenant, dry = api.create(name), {"dryRun": "true"}
    path, before = f"/tenants/{tenant['id']}", everything(server)

    created = api.post("/tenants", params=dry, json={"name": f"{name}-2"}, headers={"Idempotency-Key": name})
    scaled = expect(api.put(f"{path}/scale", params=dry, json={"replicas": 2}), 202)

    assert expect(created, 202)["operation"] is None
    assert "Location" not in created.headers
    assert scaled["effectiveSpec"]["controlPlane"]["deployment"]["replicas"] == 2
    assert expect(api.patch(path, params=dry, json={"externalId": "x"}), 202)["externalId"] == "x"
    assert expect(api.delete(path, params=dry), 202)["status"]["phase"] == "Deleting"
    expect(api.post("/tenants", params=dry, json={"name": name}), 409)
    assert everything(server) == before


def test_twenty_racing_requests_with_one_idempotency_key_make_one_tenant(api, name):
    def create(_):
        return expect(api.post("/tenants", json={"name": name}, headers={"Idempotency-Key": name}), 202)

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(create, range(20)))

    assert answers == [answers[0]] * 20
    assert [tenant["id"] for tenant in api.tenants(name=name)] == [answers[0]["id"]]


def test_a_repeat_gets_the_first_answer_and_another_body_is_refused(api, name):
    key = {"Idempotency-Key": name}
    first = expect(api.post("/tenants", json={"name": name, "plan": "large"}, headers=key), 202)
    api.scale(first, 2)

    assert expect(api.post("/tenants", json={"plan": "large", "name": name}, headers=key), 202) == first
    assert expect(api.post("/tenants", json={"name": "else"}, headers=key), 422)["reason"] == "IdempotencyKeyReused"


def test_a_refused_request_does_not_use_up_its_key(api, name):
    key = {"Idempotency-Key": name}

    expect(api.post("/tenants", json={"name": name, "plan": "gold"}, headers=key), 422)
    expect(api.post("/tenants", json={"name": name}, headers=key), 202)


def test_an_idempotency_key_belongs_to_its_api_key(api, server, name):
    other = {"Authorization": f"Bearer {add_admin_key(server.store.database, name)}"}

    expect(api.post("/tenants", json={"name": name}, headers={"Idempotency-Key": name}), 202)
    expect(api.post("/tenants", json={"name": f"{name}-2"}, headers={"Idempotency-Key": name} | other), 202)


def test_deletion_can_be_repeated_and_ends_editing(api, name):
    tenant = api.create(name, deletionProtection=True)

    assert expect(api.delete(f"/tenants/{tenant['id']}"), 409)["reason"] == "DeletionProtected"
    api.change(tenant, deletionProtection=False)
    deleting = api.remove(tenant)

    assert (deleting["status"]["phase"], deleting["operation"]["kind"]) == ("Deleting", "delete")
    assert api.remove(tenant) == deleting
    assert expect(api.patch(f"/tenants/{tenant['id']}", json={}), 409)["reason"] == "TenantDeleting"


def test_pages_cover_each_tenant_once_while_more_arrive(api, name):
    made = [api.create(f"{name}-{number}", labels={"batch": name})["id"] for number in range(5)]
    query, seen = {"labels": f"batch={name}", "pageSize": 2}, []

    page = expect(api.get("/tenants", params=query), 200)
    made.append(api.create(f"{name}-late", labels={"batch": name})["id"])
    seen += page["items"]
    while page["nextPageToken"]:
        page = expect(api.get("/tenants", params=query | {"pageToken": page["nextPageToken"]}), 200)
        seen += page["items"]

    assert [tenant["id"] for tenant in seen] == made
    assert len(page["items"]) == 2


def test_filters_combine(api, name):
    wanted = api.create(name, project="other", externalId=name, labels={"batch": name, "tier": "a"})
    deleting = api.remove(api.create(name, labels={"batch": name, "tier": "b"}))

    def ids(**filters):
        return [tenant["id"] for tenant in api.tenants(**filters)]

    assert ids(name=name) == [wanted["id"], deleting["id"]]
    assert ids(name=name, project="other") == ids(externalId=name) == [wanted["id"]]
    assert ids(labels=f"batch={name},tier=a") == ids(labels=[f"batch={name}", "tier=a"]) == [wanted["id"]]
    assert ids(name=name, phase="Deleting") == [deleting["id"]]
    assert ids(name=name, project="nope") == []


def test_bad_listings_are_refused(api, name):
    api.create(name), api.create(f"{name}-2")
    token = expect(api.get("/tenants", params={"pageSize": 1}), 200)["nextPageToken"]

    assert "another listing" in faults(api.get("/tenants", params={"pageToken": token, "name": name}))["pageToken"]
    for field, value in [("pageToken", "junk"), ("pageToken", "é"), ("pageSize", 501), ("phase", "ready")]:
        assert list(faults(api.get("/tenants", params={field: value}))) == [field]
    for field, value in [("labels", "a"), ("labels", "a=1,a=2"), ("externalId", "\0")]:
        assert list(faults(api.get("/tenants", params={field: value}))) == [field]


def test_a_missing_tenant_is_not_found_and_a_name_is_no_id(api):
    assert expect(api.get(f"/tenants/{uuid4()}"), 404)["reason"] == "TenantNotFound"
    assert expect(api.get(f"/operations/{uuid4()}"), 404)["reason"] == "OperationNotFound"
    assert faults(api.get("/tenants/acme")) == {"id": "must be an id (a UUID), not a name"}


def test_wait_ends_with_the_operation_or_with_its_time(api, name):
    tenant = api.create(name)

    assert api.outcome(tenant, 0.2)["state"] == "pending"
    with ThreadPoolExecutor(60) as pool:
        # More waiters than the server has threads or connections.
        waiting = [pool.submit(api.outcome, tenant, 600) for _ in range(60)]
        api.scale(tenant, 2)
        assert {waiter.result(60)["state"] for waiter in waiting} == {"superseded"}
    for bad in ("601", "-1", "nan", "soon"):
        assert list(faults(api.get(f"/operations/{tenant['operation']['id']}", params={"wait": bad}))) == ["wait"]


def test_credentials_need_a_tenant_that_can_answer(api, server, name):
    tenant = api.create(name)
    path = f"/tenants/{tenant['id']}/credentials"

    assert expect(api.post(path), 503)["reason"] == "TenantUnavailable"
    assert faults(api.post(path, json={"role": "root", "ttlSeconds": 0})).keys() == {"role", "ttlSeconds"}
    server.store.sql("UPDATE control_planes SET endpoint = 'https://127.0.0.1:1' WHERE id = :id", id=tenant["id"])
    assert expect(api.post(path, params={"dryRun": True}), 201)["kubeconfig"] == ""
    api.scale(tenant, 0)
    assert expect(api.post(path), 409)["reason"] == "TenantAsleep"
    api.remove(tenant)
    assert expect(api.post(path), 409)["reason"] == "TenantDeleting"


def test_a_credential_that_no_worker_binds_is_withdrawn(api, server, name):
    tenant = api.create(name)
    path = f"/tenants/{tenant['id']}/credentials"
    server.store.sql("UPDATE control_planes SET endpoint = 'https://127.0.0.1:1' WHERE id = :id", id=tenant["id"])

    response = api.post(path, headers={"Idempotency-Key": name})

    assert expect(response, 503)["reason"] == "TenantUnavailable"
    assert response.headers["Retry-After"]
    assert expect(api.get(path), 200) == {"items": [], "nextPageToken": None}
    revoked = server.store.sql("SELECT revoked_at IS NOT NULL FROM grants WHERE tenant_id = :id", id=tenant["id"])
    assert revoked == [(True,)]
    assert api.events(tenantId=tenant["id"], type="credential.*") == []
    assert server.store.sql("SELECT 1 FROM idempotency_keys WHERE key = :key", key=name) == []


def test_active_credentials_are_capped(api, server, name):
    tenant = api.create(name)
    server.store.sql("UPDATE control_planes SET endpoint = 'https://127.0.0.1:1' WHERE id = :id", id=tenant["id"])
    server.store.sql(
        "INSERT INTO grants (id, tenant_id, kind, created_at, expires_at) "
        "SELECT gen_random_uuid(), :id, 'credential', now(), now() + interval '1 day' FROM generate_series(1, 200)",
        id=tenant["id"],
    )

    assert expect(api.post(f"/tenants/{tenant['id']}/credentials"), 409)["reason"] == "TooManyCredentials"
    assert expect(api.post(f"/tenants/{tenant['id']}/join-tokens", params={"dryRun": True}), 201)["command"] == ""
