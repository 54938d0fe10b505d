"""Every route, against every role and against markup."""

import re
from uuid import uuid4

import pytest

from planeyard_api.dashboard.app import ROUTES
from tests.db.dashboard.clusters import register
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import Rest, expect
from tests.support.specs import deployment

MARKUP = "\"'></textarea></pre><marquee onstart=x>{{7*7}}"
FORMS = [route for route in ROUTES if "POST" in route.methods and "/sign-" not in route.path]


@pytest.fixture(scope="module")
def api(server):
    with Rest(server.url, server.token) as client:
        yield client


@pytest.fixture(scope="module")
def world(server, api):
    """One of everything, with markup wherever text is free."""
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


def signed_in(server, api, role, project):
    with api.with_key(role, project, requestsPerMinute=100_000) as client:
        return Dashboard(server.url, client.token)


def address(route, world):
    return re.sub(r"\{(\w+)}", lambda found: world.get(found[1], str(uuid4())), route.path_format).removeprefix(
        "/dashboard"
    )


def test_every_link_works_and_markup_shows_as_text(server, world):
    screens = Dashboard(server.url, server.token).crawl()

    assert {path: screen.status for path, screen in screens.items() if screen.status != 200} == {}
    unvisited = [r.path for r in ROUTES if not any(r.path_regex.match(path.partition("?")[0]) for path in screens)]
    ends = sorted(path.rpartition("/")[2] for path in unvisited)
    assert ends == ["csv", "pause", "redeliver", "sign-in", "sign-out", "suggestions"]
    for path, screen in screens.items():
        assert screen.page.find("marquee") == [], path
        assert [one for one in screen.page.inside if {"onstart", "style"} & one.attributes.keys()] == [], path
        assert all(link.startswith("/dashboard") for link in screen.links), path
    tenant = f"/dashboard/tenants/{world['tenant_id']}"
    for path in ("/dashboard/tenants", "/dashboard/plans", "/dashboard/tenants/new", "/dashboard/projects", tenant):
        assert MARKUP in screens[path].main.text, path
    rollout, cluster = (f"{noun}s/{world[f'{noun}_id']}" for noun in ("rollout", "cluster"))
    for path in ("operations", "rollouts", rollout, f"{rollout}?state=failed", "clusters", cluster):
        assert MARKUP in screens[f"/dashboard/{path}"].main.text, path
    assert screens[f"{tenant}/settings"].fields["externalId"] == MARKUP


def test_markup_that_is_typed_comes_back_as_text(admin, world):
    for screen in (
        admin.send_form(f"/tenants/{world['tenant_id']}/settings", externalId=f"{MARKUP}!"),
        admin.see(f"/rollouts/new?plan={MARKUP}"),
        admin.send_form("/tenants/new", name=MARKUP, labels=MARKUP, spec=f"? |\n  {MARKUP}\n: 1"),
        admin.send_form("/tenants/new", name="a", spec=f"? |\n  {MARKUP}\n: 1"),
        admin.see(f"/tenants?search={MARKUP}"),
        admin.see(f"/tenants?{MARKUP.replace('=', '')}=1"),
    ):
        assert screen.page.find("marquee") == []
        assert "&lt;marquee" in screen.response.text


def test_a_viewer_is_offered_no_action_and_is_refused_every_one(server, api, world):
    viewer = signed_in(server, api, "viewer", world["name"])
    cursor, screens = api.newest_cursor(), viewer.crawl()

    assert f"/dashboard/tenants/{world['tenant_id']}/kubeconfigs" in screens
    assert world["name"] in screens["/dashboard/operations"].text
    assert {screen.status for screen in screens.values()} == {200}
    assert [path for path, screen in screens.items() if screen.main.find("form", method="post")] == []
    form = {"csrf": viewer.csrf, "name": "new", "confirm": world["name"]}
    assert {viewer.post(address(route, world), data=form).status_code for route in FORMS} == {403}
    assert api.events(cursor=cursor) == []


def test_a_member_is_offered_only_what_it_may_do(server, api, world):
    member = signed_in(server, api, "member", world["name"])

    screens = member.crawl()

    assert {screen.status for screen in screens.values()} == {200}
    assert [path.split("/")[3] for path in screens if path.endswith("/scale")] == [world["tenant_id"]]
    assert [path.split("/")[3] for path in screens if path.endswith("/maintenance")] == [world["tenant_id"]]
    providers = re.compile(
        r"/(datastores|cluster|rollouts|keys|webhooks|plans/|projects/.*(new|edit|delete)$)"
        r"|.*/(move|relocate|transfer|suspend|resume|files/.*)$"
    )
    for route in ROUTES:
        if providers.match(path := address(route, world)):
            for method in route.methods - {"HEAD"}:
                assert member.request(method, path, data={"csrf": member.csrf}).status_code == 403, path


def test_another_project_sees_and_changes_nothing(server, api, world, project):
    other = signed_in(server, api, "member", project)
    cursor = api.newest_cursor()

    for route in ROUTES:
        if {"tenant_id", "backup_id", "project_id"} & route.param_convertors.keys():
            for method in route.methods - {"HEAD"}:
                answer = other.request(
                    method, address(route, world), data={"csrf": other.csrf, "confirm": world["name"]}
                )
                assert answer.status_code in (403, 404), route.path
    lists = ("tenants", "backups", "operations", "events", "usage", "usage/csv")
    pages = [f"/{path}?project={world['name']}" for path in lists]
    pages += [f"/projects{path}={world['name']}" for path in ("?search", "/suggestions?search")]
    assert (other.get(f"/projects/named/{world['name']}").status_code, other.get(pages[-1]).json()) == (404, {})
    texts = [*(other.get(path).text for path in pages), *(screen.response.text for screen in other.crawl().values())]

    assert [text for text in texts if world["tenant_id"] in text or world["project_id"] in text] == []
    assert api.events(cursor=cursor) == []


def test_without_a_session_every_route_leads_to_sign_in(server, world):
    stranger = Dashboard(server.url)

    for route in (route for route in ROUTES if "/sign-" not in route.path):
        for method in route.methods - {"HEAD"}:
            assert stranger.request(method, address(route, world)).url.path == "/dashboard/sign-in"


@pytest.mark.parametrize("text", ["\x00", "%", "-1", "9" * 30, "é" * 300])
def test_odd_text_is_refused_or_finds_nothing(admin, world, text):
    filters = {
        "tenants": (
            "search",
            "project",
            "phase",
            "version",
            "problem",
            "cluster",
            "region",
            "behindPlan",
            "pageToken",
            "pageSize",
            "unknown",
        ),
        "operations": ("kind", "state", "cluster", "tenantId", "rolloutId"),
        "rollouts": ("state",),
        "rollouts/new": ("plan", "behindPlan"),
        f"rollouts/{world['rollout_id']}": ("state", "pageToken"),
        "events": ("type", "tenantId"),
        "usage": ("start", "project"),
        "usage/csv": ("end", "project"),
        "projects": ("search",),
        "projects/suggestions": ("search",),
        "projects/new": ("draft",),
        "datastores/new": ("driver",),
        "tenants/new": ("fromBackup", "project"),
    }
    answers = [admin.get(f"/{path}", params={name: text}) for path, names in filters.items() for name in names]
    for path in (
        *(f"/{kind}/new" for kind in ("tenants", "plans", "datastores", "keys", "clusters", "rollouts")),
        *(f"/tenants/{world['tenant_id']}/{form}" for form in ("scale", "relocate", "maintenance")),
        f"/clusters/{world['cluster_id']}/drain",
    ):
        form = admin.see(path)
        assert admin.send_form(form, dict.fromkeys(form.fields.keys() - {"csrf"}, text)).status == 422, path

    assert {answer.status_code for answer in answers} <= {200, 422}
