from uuid import uuid4

import pytest

from planeyard_core.access.session_service import MAX_PER_KEY
from tests.support.clients.dashboard import Dashboard, Screen


@pytest.fixture
def stranger(server):
    with Dashboard(server.url) as dashboard:
        yield dashboard


def is_signed_in(dashboard):
    return dashboard.see("/tenants").url.path == "/dashboard/tenants"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_key_is_exchanged_for_a_cookie_that_opens_only_the_dashboard(server, stranger, scheme):
    origin = {"Origin": server.url.replace("http", scheme)}

    answer = stranger.post("/sign-in", data={"key": f" {server.token}\n"}, headers=origin, follow_redirects=False)

    cookie, *flags = answer.headers["set-cookie"].split("; ")
    assert set(flags) - {"Secure"} == {"HttpOnly", "Max-Age=604800", "Path=/dashboard", "SameSite=lax"}
    assert ("Secure" in flags) == (scheme == "https")
    assert server.token not in cookie
    assert stranger.get(f"{server.url}/tenants", headers={"Cookie": cookie}).status_code == 401
    assert cookie.partition("=")[2] not in str(server.store.sql("SELECT encode(digest, 'escape') FROM sessions"))


def test_a_wrong_key_is_told_so_and_not_shown_again(stranger):
    screen = stranger.send_form("/sign-in", key="pyk_mistyped")

    assert (screen.status, screen.errors) == (403, {"key": "The API key is not known."})
    assert "pyk_mistyped" not in screen.response.text
    assert not stranger.cookies
    assert stranger.post("/sign-in", data={"key": "k" * 10_000}).status_code == 413


def test_sign_in_leads_to_the_page_that_was_asked_for_and_nowhere_else(server, stranger):
    assert stranger.send_form("/events?type=plan.created", key=server.token).url.query == b"type=plan.created"
    for elsewhere in ("//a.test", "https://a.test", "/../docs", "/a/../../docs", ".a.test", "/\\a.test"):
        answer = stranger.post(
            "/sign-in", params={"next": elsewhere}, data={"key": server.token}, follow_redirects=False
        )
        assert answer.headers["location"] == "/dashboard"


@pytest.mark.parametrize("end", ["revoked", "key expired", "session expired", "signed out"])
def test_a_session_ends_with_its_key_its_time_or_a_sign_out(server, api, member, customer, end):
    key_id, cookies = member.get("/api-keys/self").json()["id"], dict(customer.cookies)
    assert is_signed_in(customer)

    if end == "revoked":
        api.delete(f"/api-keys/{key_id}")
    elif end == "key expired":
        server.store.sql("UPDATE api_keys SET expires_at = now() WHERE id = :id", id=key_id)
    elif end == "session expired":
        server.store.sql("UPDATE sessions SET expires_at = now() WHERE api_key_id = :id", id=key_id)
    else:
        customer.post("/sign-out", data={"csrf": customer.csrf})

    customer.cookies = cookies
    assert not is_signed_in(customer)


def test_a_key_keeps_only_its_newest_sessions(server, member, customer):
    sessions, caller = server.store.services.sessions, server.store.caller(member.token)
    for _ in range(MAX_PER_KEY - 1):
        sessions.open(caller)
    assert is_signed_in(customer)

    sessions.open(caller)

    assert not is_signed_in(customer)


def test_pages_count_against_the_rate_of_the_key(server, api, project):
    with api.with_key("viewer", project, requestsPerMinute=2) as viewer:
        slow = Dashboard(server.url, viewer.token)
    answer = slow.get("/tenants")

    assert (answer.status_code, answer.headers["retry-after"]) == (429, "30")
    assert slow.post("/sign-out", data={"csrf": slow.csrf}).url.path == "/dashboard/sign-in"


def test_a_forged_form_changes_nothing(server, api, admin, customer, stranger, name):
    form, cursor = {"name": f"{name}-new", "csrf": admin.csrf}, api.newest_cursor()
    foreign = [{"Origin": "http://a.test"}, {"Origin": "null"}, {"Origin": "http://["}, {"Sec-Fetch-Site": "same-site"}]

    answers = [
        *(admin.post("/projects/new", data=form | {"csrf": token}) for token in ("", "é", customer.csrf)),
        *(admin.post("/projects/new", data=form, headers=headers) for headers in foreign),
        *(stranger.post("/sign-in", data={"key": server.token}, headers=headers) for headers in foreign),
    ]

    assert {answer.status_code for answer in answers} == {403}
    assert (api.events(cursor=cursor), dict(stranger.cookies)) == ([], {})
    assert form["name"] in Screen(admin.post("/projects/new", data=form, headers={"Origin": server.url})).text


@pytest.mark.parametrize("path", ["/tenants", "/sign-in", "/nothing", "/static/live.js"])
def test_every_answer_has_the_strict_policy(admin, path):
    headers = admin.get(path).headers
    policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))

    assert (policy["default-src"], policy["frame-ancestors"]) == ("'none'", "'none'")
    assert set(policy.values()) == {"'none'", "'self'"}
    assert headers["cache-control"] == ("no-cache" if "static" in path else "no-store")


def test_a_form_that_is_sent_after_the_session_has_ended_comes_back_filled_in(server, api, admin, name):
    password = "spec.basicAuth.password.content"
    typed = {"name": name, "spec.endpoints": "a.test:3306", "spec.basicAuth.username.content": "u", password: "hunter2"}
    typed["spec"] = "sizeLimit: 1Gi\n" + "# <é>\n" * 5000
    form = admin.see("/datastores/new?driver=MySQL")
    server.store.sql("DELETE FROM sessions")

    asked = admin.send_form(form, typed)
    mistyped = admin.send_form(asked, key="pyk_mistyped")
    back = admin.send_form(mistyped, key=server.token)

    assert "Your session has ended, so nothing was done." in asked.text
    assert "It has not been sent yet." in back.text
    assert {field: back.fields[field] for field in typed} == typed | {password: ""}
    assert not any("hunter2" in screen.response.text for screen in (asked, mistyped, back))
    assert api.get(f"/datastores/{name}").status_code == 404
    admin.send_form(back)
    assert api.get(f"/datastores/{name}").json()["spec"]["driver"] == "MySQL"
    assert Screen(admin.get(back.url)).fields["name"] == ""


def test_a_draft_opens_only_for_its_key_and_its_form(server, api, admin, stranger):
    back = stranger.send_form(Screen(stranger.post("/projects/new", data={"name": "typed"})), key=server.token)
    with api.with_key("admin") as other:
        elsewhere = Dashboard(server.url, other.token).see(f"/projects/new?{back.url.query.decode()}")

    assert (back.fields["name"], elsewhere.fields["name"]) == ("typed", "")
    assert admin.see(f"/plans/new?{back.url.query.decode()}").fields["name"] == ""


def test_a_form_from_before_another_sign_in_is_refused_once_and_keeps_its_text(server, admin, name):
    form = admin.see("/projects/new")
    admin.send_form("/sign-in", key=server.token)

    refused = admin.send_form(form, name=name)

    assert (refused.status, refused.fields["name"]) == (403, name)
    assert admin.send_form(refused).notice == f"The project {name} is created."


def test_a_button_that_is_pressed_without_a_session_leads_back_to_its_page(server, stranger):
    referer = {"Referer": f"{server.url}/dashboard/rollouts?state=paused"}
    asked = Screen(stranger.post(f"/rollouts/{uuid4()}/pause", data={"csrf": "old"}, headers=referer))

    assert "nothing was done" in asked.text
    assert stranger.send_form(asked, key=server.token).url == referer["Referer"]
