"""One of everything, with markup wherever text is free."""

from uuid import uuid4

from tests.db.dashboard.clusters import register
from tests.support.clients.rest import expect
from tests.support.specs import deployment

MARKUP = "\"'></textarea></pre><marquee onstart=x>{{7*7}}"


def make_world(server, api):
    store, name = server.store, f"own-{uuid4().hex[:8]}"
    settable = ["spec.controlPlane.deployment.replicas", "spec.kubernetes.version", "region", "maintenanceWindow"]
    settable += ["spec.authentication.oidc", "spec.audit"]
    files = {"configMaps": {"notes": {"data": {"a.txt": MARKUP}}}}
    manifests = {"cni": {"content": f"# {MARKUP}\n{{apiVersion: v1, kind: Namespace, metadata: {{name: cni}}}}"}}
    api.make(
        "plans",
        name=name,
        description=MARKUP,
        memberFields=settable,
        podSecurity="baseline",
        manifests=manifests,
        files=files,
    )
    api.make("plans", name=f"{name}-unused", private=True)
    unused = {"name": f"{name}-unused", "spec": {"driver": "SQLite", "cordoned": True}}
    expect(api.post("/datastores", json=unused), 202)
    project = api.make("projects", name=name, externalId=MARKUP, quota={"tenants": 5})
    webhook = api.make("webhooks", name=name, url="https://a.example.test/?" + MARKUP.replace(" ", "/"))
    sidecar = {"name": "side", "image": "busybox", "args": [MARKUP]}
    oidc = {"issuerUrl": "https://login.example.test", "audiences": [MARKUP]}
    spec = deployment(additionalContainers=[sidecar]) | {"authentication": {"oidc": oidc}, "audit": {}}
    tenant = store.pass_for_ready(api.create(name, project=name, plan=name, externalId=MARKUP, spec=spec, files=files))
    backup = store.pass_for_taken(api.act(tenant, "backups"), tenant)
    held = api.act(api.create(f"{name}-held", project=name), "suspend", reason=MARKUP)
    api.act(api.create(f"{name}-asleep", project=name), "sleep")
    store.pass_for_deleted(api.remove(api.create(f"{name}-kept", project=name)))
    erased = store.pass_for_ready(api.create(f"{name}-erased", project=name))
    store.pass_for_taken(api.act(erased, "backups"), erased)
    store.pass_for_deleted(api.remove(erased), erased=True)
    cluster = register(server, api, name, region="eu", cordoned=True, capacity=3)
    refresh = {"selector": {"project": name}, "change": {"refresh": True}}
    rollouts = [expect(api.post("/rollouts", json=refresh), 202) for _ in range(3)]
    expect(api.post(f"/rollouts/{rollouts[0]['id']}/pause"), 200)
    expect(api.post(f"/rollouts/{rollouts[1]['id']}/cancel"), 200)
    ids = {"rollout": rollouts[0]["id"], "cluster": cluster["id"]}
    ids |= {"tenant": tenant["id"], "held": held["id"], "webhook": webhook["id"], "text": MARKUP}
    for statement in (
        "UPDATE control_planes SET conditions = jsonb_set(conditions, '{0,message}', to_jsonb(CAST(:text AS text))), "
        "phase = 'NotReady', ready_replicas = 1 WHERE id = :tenant",
        "UPDATE control_planes SET key_rotations = jsonb_build_array(jsonb_build_object('target', 'ca', 'state', "
        "'started', 'startedAt', now(), 'nodeCount', 0, 'nodes', '[]'::jsonb, 'joinTokens', '[]'::jsonb, "
        "'credentials', "
        "jsonb_build_array(jsonb_build_object('id', id, 'name', CAST(:text AS text))))) WHERE id = :tenant",
        "UPDATE control_planes SET endpoint = 'https://192.0.2.1:6443' WHERE id = :tenant",
        "UPDATE operations SET state = 'failed', error_reason = 'X', error_message = :text WHERE tenant_id = :tenant",
        "UPDATE operations SET rollout_id = :rollout WHERE tenant_id = :tenant",
        "UPDATE rollouts SET message = :text WHERE id = :rollout",
        "UPDATE rollout_tenants SET state = 'failed', reason = 'X', message = :text WHERE tenant_id = :tenant",
        "UPDATE clusters SET checked_at = now() + interval '1 hour', fault_reason = 'X', fault_message = :text "
        "WHERE id = :cluster",
        "UPDATE usage_spans SET started_at = started_at - interval '1 hour' WHERE tenant_id = :tenant",
        "INSERT INTO grants (id, kind, role, token_id, tenant_id, created_at, expires_at, bound_at, name) "
        "SELECT gen_random_uuid(), kind, 'admin', 'abcdef', :tenant, now(), now() + interval '1 day', now(), :text "
        "FROM unnest(ARRAY['credential', 'join-token']) kind",
        "INSERT INTO deliveries (id, webhook_id, event_id, state, created_at, requested_at, failures, attempts) "
        "SELECT gen_random_uuid(), :webhook, id, 'failed', now(), now(), 1, jsonb_build_array(jsonb_build_object("
        "'at', now(), 'status', NULL, 'error', CAST(:text AS text))) FROM events WHERE tenant_id = :held LIMIT 1",
    ):
        store.sql(statement, **ids)
    found = {"tenant": tenant, "backup": backup, "project": project, "cluster": cluster, "rollout": rollouts[0]}
    return {"name": name} | {f"{noun}_id": one["id"] for noun, one in found.items()}
