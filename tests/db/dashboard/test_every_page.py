"""Every route, against every role and against markup."""

import re
from uuid import uuid4

import pytest

from planeyard_api.dashboard.app import ROUTES
from tests.db.dashboard.world import MARKUP
from tests.support.clients.dashboard import Dashboard

FORMS = [route for route in ROUTES if "POST" in route.methods and "/sign-" not in route.path]


def signed_in(server, api, role, project):
    with api.with_key(role, project, requestsPerMinute=100_000) as client:
        return Dashboard(server.url, client.token)


def address(route, world):
    return re.sub(r"\{(\w+)}", lambda found: world.get(found[1], str(uuid4())), route.path_format).removeprefix(
        "/dashboard"
    )


def test_every_link_works_and_leads_to_no_refusal_and_markup_shows_as_text(server, world):
    screens = Dashboard(server.url, server.token).crawl()

    assert {path: screen.status for path, screen in screens.items() if screen.status != 200} == {}
    assert [path for path, one in screens.items() if one.main.find("section", **{"class": "card form"})] == []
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
