"""Every route and every RPC, against every role, in its own project and in another."""

import json
from dataclasses import dataclass, field
from string import Formatter
from uuid import uuid4

import pytest
from google.protobuf import json_format, message_factory

from tests.support.clients.grpc_client import METHODS, RefusalError, Rpc
from tests.support.clients.rest import Rest, expect
from tests.support.servers.registered import cluster_kubeconfig, register_cluster
from tests.support.specs import resource

ROLES = ("viewer", "member", "admin")
# What a key of another project gets, if its role would do.
ABSENT, NO_SUCH_PROJECT, LEFT_OUT, SHARED = "absent", "no such project", "left out", "shared"
REFUSALS = {
    "unknown": (401, "UNAUTHENTICATED"),
    "denied": (403, "PERMISSION_DENIED"),
    ABSENT: (404, "NOT_FOUND"),
    NO_SUCH_PROJECT: (422, "INVALID_ARGUMENT"),
}


@dataclass
class Case:
    role: str
    ids: tuple = ()
    foreign: str = ABSENT
    body: dict = field(default_factory=dict)
    query: dict = field(default_factory=dict)
    allowed: tuple = ("ok", "ok")
    """What a caller gets who may."""


def crud(noun, subject, reader, create, patch, foreign=SHARED):
    return {
        f"Create{noun}": Case("admin", body=create),
        f"Get{noun}": Case(reader, (subject,), ABSENT if foreign == LEFT_OUT else SHARED),
        f"List{noun}s": Case(reader, foreign=foreign),
        f"Update{noun}": Case("admin", (subject,), body=patch),
        f"Delete{noun}": Case("admin", (f"spare-{subject}",)),
    }


TENANT, STORE = ("tenant",), {"driver": "SQLite", "sqlite": {"ephemeral": True}}
CLUSTER = {"name": "new", "kubeconfig": cluster_kubeconfig(), "dataStores": ["etcd"]}
ROLLOUT = {"selector": {}, "change": {"refresh": True}}
CASES = {
    "CreateTenant": Case("member", foreign=NO_SUCH_PROJECT, body={"name": "new", "project": "$name"}),
    "ApplyManifests": Case("member", foreign=NO_SUCH_PROJECT, body=resource("new"), query={"project": "$name"}),
    **dict.fromkeys(("ListTenants", "ListBackups", "ListEvents", "WatchEvents"), Case("viewer", foreign=LEFT_OUT)),
    **dict.fromkeys(("ListUsage", "ExportUsage", "ListOperations"), Case("viewer", foreign=LEFT_OUT)),
    "GetUsageTotals": Case("viewer", foreign=SHARED),
    **dict.fromkeys(("GetTenant", "GetTenantScale", "GetTenantManifest"), Case("viewer", TENANT)),
    **dict.fromkeys(("ListTenantBackups", "ListCredentials", "ListJoinTokens"), Case("viewer", TENANT)),
    **{f"{verb}Tenant": Case("member", TENANT) for verb in ("Delete", "Sleep", "Wake", "Refresh", "Rotate")},
    **dict.fromkeys(("SuspendTenant", "ResumeTenant"), Case("admin", TENANT)),
    **dict.fromkeys(("CreateBackup", "CreateCredential", "CreateJoinToken"), Case("member", TENANT)),
    # No worker runs here, so these ask about a tenant that sleeps.
    **dict.fromkeys(("GetLogs", "ListNodes"), Case("viewer", ("asleep",), allowed=(409, "FAILED_PRECONDITION"))),
    "UpdateTenant": Case("member", TENANT, body={"deletionProtection": True}),
    "ScaleTenant": Case("member", TENANT, body={"replicas": 2}),
    "RestoreTenant": Case("member", TENANT, body={"backupId": "$backup"}),
    "RevokeCredential": Case("member", ("tenant", "credential")),
    "RevokeJoinToken": Case("member", ("tenant", "join-token")),
    "UndeleteTenant": Case("member", ("deleted",)),
    "PurgeTenant": Case("member", ("deleted",)),
    "RecoverBackup": Case("admin", ("erased-backup",)),
    "GetBackup": Case("viewer", ("backup",)),
    "DeleteBackup": Case("member", ("backup",)),
    "GetOperation": Case("viewer", ("operation",)),
    **crud("Project", "project", "viewer", {"name": "new"}, {"externalId": "1"}, LEFT_OUT),
    **crud("Plan", "plan", "viewer", {"name": "new"}, {"description": "1"}, LEFT_OUT),
    **crud("Version", "version", "viewer", {"name": "v1.34.77"}, {"coreDnsTag": "v1"}),
    **crud("DataStore", "store", "admin", {"name": "new", "spec": STORE}, {"spec": {"cordoned": True}}),
    **crud("Webhook", "webhook", "admin", {"name": "new", "url": "https://a.example.test"}, {"paused": True}),
    **dict.fromkeys(("RotateWebhook", "ListDeliveries"), Case("admin", ("webhook",))),
    "Redeliver": Case("admin", ("webhook", "delivery")),
    "CreateApiKey": Case("admin", body={"name": "new", "role": "admin"}),
    **crud("Cluster", "cluster", "admin", CLUSTER, {"unisolated": True}),
    "DrainCluster": Case("admin", ("cluster",)),
    "DrainDataStore": Case("admin", ("store",)),
    "TransferTenant": Case("admin", TENANT, body={"project": "default"}),
    "RelocateTenant": Case("admin", TENANT, body={"cluster": "far", "acceptNewEndpoint": True}),
    "CreateRollout": Case("admin", body=ROLLOUT),
    "ListRollouts": Case("admin"),
    "UpdateRollout": Case("admin", ("rollout",), body={"urgent": True}),
    **{f"{verb}Rollout": Case("admin", ("rollout",)) for verb in ("Get", "Pause", "Resume", "Cancel")},
    "ListRolloutTenants": Case("admin", ("rollout",)),
    "ListApiKeys": Case("admin"),
    **dict.fromkeys(("GetApiKey", "RevokeApiKey"), Case("admin", ("key",))),
    "GetOwnApiKey": Case("viewer", foreign=SHARED),
}
# Over REST these are another form of the same route.
FORMS = {"WatchEvents": ("ListEvents", "text/event-stream"), "ExportUsage": ("ListUsage", "text/csv")}


@pytest.fixture(scope="module")
def api(server):
    with Rest(server.url, server.token) as client:
        yield client


@pytest.fixture(scope="module")
def routes(api):
    return {
        operation["operationId"][0].upper() + operation["operationId"][1:]: (method, path)
        for path, operations in api.get("/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
        if "security" in operation
    }


@pytest.fixture(scope="module")
def world(server, api):
    """One of everything. Whatever is the project's own shows its name."""
    store, name, spare = server.store, f"own-{uuid4().hex[:8]}", f"spare-{uuid4().hex[:8]}"
    ids = {
        "name": name,
        "cursor": api.newest_cursor(),
        "version": "v1.34.3",
        "spare-version": "v1.33.4",
        "store": "etcd",
        "cluster": "local",
    }
    ids["plan"] = api.make("plans", name=name, private=True, memberFields=["spec.controlPlane.deployment.replicas"])[
        "id"
    ]
    ids["project"] = api.make("projects", name=name, privatePlans=[name])["id"]
    ids["spare-plan"], ids["spare-project"] = (api.make(kind, name=spare)["id"] for kind in ("plans", "projects"))
    ids["spare-store"] = api.add_datastore(spare, STORE)["id"]
    ids["webhook"] = ids["spare-webhook"] = api.make("webhooks", name=name, url="https://a.example.test")["id"]
    ids["key"] = api.make("api-keys", name=spare, role="viewer", project=name)["id"]
    tenant = api.create(
        name, project=name, plan=name, spec={"dataStore": "etcd", "controlPlane": {"deployment": {"replicas": 1}}}
    )
    ids["tenant"], ids["operation"] = store.pass_for_ready(tenant)["id"], tenant["operation"]["id"]
    ids["backup"] = store.pass_for_taken(api.act(tenant, "backups"), tenant)["id"]
    ids["asleep"] = api.act(api.create("asleep", project=name), "sleep")["id"]
    deleted, erased = (store.pass_for_ready(api.create(one, project=name)) for one in ("deleted", "erased"))
    ids["erased-backup"] = store.pass_for_taken(api.act(erased, "backups"), erased)["id"]
    ids["deleted"] = store.pass_for_deleted(api.remove(deleted))["id"]
    store.pass_for_deleted(api.remove(erased), erased=True)
    store.sql("UPDATE control_planes SET endpoint = 'https://192.0.2.1:6443' WHERE id = :id", id=tenant["id"])
    store.sql("UPDATE usage_spans SET started_at = now() - interval '1h' WHERE tenant_id = :id", id=tenant["id"])
    for kind in ("credential", "join-token"):
        ((ids[kind],),) = store.sql(
            "INSERT INTO grants (id, kind, tenant_id, created_at, expires_at, role, token_id) "
            "VALUES (gen_random_uuid(), :kind, :id, now(), now(), 'admin', 'abcdef') RETURNING id::text",
            kind=kind,
            id=tenant["id"],
        )
    ((ids["delivery"],),) = store.sql(
        "INSERT INTO deliveries (id, webhook_id, event_id, state, created_at, requested_at, failures, attempts) "
        "SELECT gen_random_uuid(), :id, id, 'failed', now(), now(), 0, '[]' FROM events LIMIT 1 RETURNING id::text",
        id=ids["webhook"],
    )
    register_cluster(api, server.store, "far")
    ids["spare-cluster"] = register_cluster(api, server.store, spare)["id"]
    ids["rollout"] = expect(api.post("/rollouts", json=ROLLOUT), 202)["id"]
    yield ids
    api.delete(f"/webhooks/{ids['webhook']}")


@pytest.fixture(scope="module")
def callers(server, api, world):
    revoked = api.with_key("admin")
    api.delete(f"/api-keys/{revoked.get('/api-keys/self').json()['id']}")
    clients = {("admin", "own"): api.with_key("admin"), ("admin", "revoked"): revoked}
    other = api.make("projects", name=f"other-{uuid4().hex[:8]}")["name"]
    for role in ("viewer", "member"):
        clients[role, "own"], clients[role, "foreign"] = api.with_key(role, world["name"]), api.with_key(role, other)
    return {who: (rest, Rpc(server.grpc_address, rest.token)) for who, rest in clients.items()}


def filled(values, world):
    return {key: world[value[1:]] if str(value).startswith("$") else value for key, value in values.items()}


def query_of(name, world):
    narrowing = {
        "Events": {"cursor": world["cursor"]},
        "Usage": {"tenantId": world["tenant"], "start": "2020-01-01T00:00:00Z"},
    }
    narrowing |= {"ListTenants": {"name": world["name"]}, "ListBackups": {"tenantId": world["tenant"]}}
    narrowing |= {"ListOperations": {"tenantId": world["tenant"]}}
    narrowing |= {"ListProjects": {"pageSize": 500}, "ListPlans": {"pageSize": 500}}
    return filled(CASES[name].query, world) | next(
        (query for end, query in narrowing.items() if name.endswith(end)), {}
    )


def over_rest(client, routes, name, world):
    case, (route, accept) = CASES[name], FORMS.get(name, (name, "*/*"))
    method, path = routes[route]
    places = [place for _, place, _, _ in Formatter().parse(path) if place]
    url = path.format(**{place: world[key] for place, key in zip(places, case.ids, strict=True)})
    query = query_of(name, world) | ({} if method == "get" else {"dryRun": True})
    with client.stream(
        method, url, params=query, json=filled(case.body, world) or None, headers={"Accept": accept}
    ) as answer:
        is_endless = answer.is_success and name == "WatchEvents"
        return "ok" if answer.is_success else answer.status_code, next(
            answer.iter_text()
        ) if is_endless else answer.read().decode()


def over_grpc(client, name, world):
    case, request = CASES[name], message_factory.GetMessageClass(METHODS[name].input_type)()
    known, body = [one.json_name for one in request.DESCRIPTOR.fields], filled(case.body, world)
    places = [place for place in known if place in ("id", "tenantId", "deliveryId", "name")]
    fields = {place: world[key] for place, key in zip(places, case.ids, strict=False)} | query_of(name, world)
    if "updateMask" in known:
        body = {known[1]: body, "updateMask": "spec.cordoned" if "spec" in body else ",".join(body)}
    if name == "ApplyManifests":
        body = {"manifests": json.dumps(body)}
    json_format.ParseDict(fields | body | ({"dryRun": True} if "dryRun" in known else {}), request)
    try:
        return "ok", json.dumps(client.send(name, request.SerializeToString()))
    except RefusalError as refusal:
        return refusal.code, str(refusal)


def test_every_route_and_every_rpc_has_a_case_and_a_twin(routes):
    assert set(CASES) == set(METHODS) == set(routes) | set(FORMS)


@pytest.mark.parametrize("name", CASES)
def test_each_role_gets_what_is_its_own_and_no_more(routes, world, callers, name):
    case = CASES[name]

    for (role, standing), (rest, rpc) in callers.items():
        answers = over_rest(rest, routes, name, world), over_grpc(rpc, name, world)

        may = ROLES.index(role) >= ROLES.index(case.role)
        expected = (
            "unknown"
            if standing == "revoked"
            else "denied"
            if not may
            else case.foreign
            if standing == "foreign"
            else "ok"
        )
        assert tuple(status for status, _ in answers) == REFUSALS.get(expected, case.allowed), (role, standing, answers)
        if expected == "ok" and case.foreign == LEFT_OUT:
            assert all(world["name"] in text for _, text in answers), (role, answers)
        if expected not in ("ok", NO_SUCH_PROJECT):
            assert not any(world["name"] in text for _, text in answers), (role, standing, answers)
