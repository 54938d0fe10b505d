import pytest

from tests.db.dashboard.screens import actions, attention, confirm, facts, impact, names
from tests.support.clients.dashboard import Screen
from tests.support.clients.rest import expect
from tests.support.specs import version


@pytest.fixture
def tenants(server, api, project):
    made = [api.create(name, project=project) for name in ("one", "two", "three")]
    made.append(api.create("newer", project=project, spec=version("v1.35.0")))
    server.store.sql("UPDATE operations SET state = 'succeeded'")
    return [server.store.pass_for_ready(tenant) for tenant in made]


@pytest.fixture
def path(api, project, tenants):
    started = api.post("/rollouts", json={"selector": {"project": project}, "change": {"version": "v1.35.0"}})
    return f"/rollouts/{expect(started, 202)['id']}"


@pytest.fixture
def stopped(server, path, tenants):
    """The canary has failed, and the rollout has paused itself."""
    failure = "state = 'failed', wave = 1, reason = 'Unhealthy', message = 'Its pods crash.'"
    server.store.sql(f"UPDATE rollout_tenants SET {failure} WHERE tenant_id = :id", id=tenants[0]["id"])
    pause = "state = 'paused', message = 'The canary has failed.'"
    server.store.sql(f"UPDATE rollouts SET {pause} WHERE id = :id", id=path.rpartition("/")[2])
    return path


def test_a_rollout_starts_once_after_showing_whom_it_would_touch_and_skip(api, admin, project, tenants):
    cursor = api.newest_cursor()
    pace = {"waves": "1, 50%", "maxFailures": "2", "maxParallel": "3", "soakSeconds": "0", "urgent": "on"}

    reviewed = admin.send_form("/rollouts/new", pace | {"selector.project": project, "change": "version=v1.35.0"})
    assert f"Would be skipped: 1 {project} / newerThe tenant needs no change." in impact(reviewed)
    assert f"Would be changed: 3 {project} / one" in impact(reviewed)
    assert 'tenant two: spec.kubernetes.version from "v1.34.3" to "v1.35.0"' in impact(reviewed)
    assert api.events(cursor=cursor) == []
    first, second = admin.send_form(reviewed), admin.send_form(reviewed)

    made = api.get(first.url.path.removeprefix("/dashboard")).json()
    assert (second.url, names(first)) == (first.url, ["one", "two", "three", "newer"])
    assert [made[field] for field in pace] == [[1, "50%"], 2, 3, 0, True]


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"change": ""}, "change"),
        ({"change": "version=v1.1.1"}, "change"),
        ({"waves": "1 200%"}, "waves"),
        ({"selector.project": "nobody"}, "selector.project"),
        ({"selector.tenantIds": "acme"}, "selector.tenantIds"),
        ({"change": "leave=cluster", "rehearse": "on"}, "rehearse"),
    ],
)
def test_errors_stand_beside_their_fields(admin, typed, field):
    screen = admin.send_form("/rollouts/new", {"change": "refresh"} | typed)

    assert (screen.status, list(screen.errors)) == (422, [field])


def test_the_list_of_tenants_hands_over_only_filters_that_a_selector_has(admin, project, tenants):
    def links(query):
        return [link for link in admin.see(f"/tenants?{query}").links if "/rollouts/new" in link]

    (link,) = links(f"project={project}&version=v1.34&behindPlan=false")

    assert "Would be changed: 3" in impact(admin.send_form(link, change="refresh"))
    assert links(f"project={project}&search=one") == []
    assert admin.see("/rollouts/new?plan=gone").fields["selector.plan"] == "gone"


def test_each_state_offers_its_own_actions(api, admin, path):
    assert actions(admin.see(path)) == ["Pause", "Mark urgent", "Limits", "Cancel"]
    assert actions(admin.send_form(f"{path}/urgent")) == ["Pause", "Limits", "Cancel"]
    assert facts(admin.send_form(f"{path}/limits", maxFailures="4"))["Most failures"] == "4"
    assert actions(Screen(admin.post(f"{path}/pause", data={"csrf": admin.csrf}))) == ["Resume", "Limits", "Cancel"]
    assert "It changes 3 tenants." in impact(admin.see(f"{path}/resume"))
    assert actions(admin.send_form(f"{path}/resume"))[0] == "Pause"

    ended = admin.send_form(f"{path}/cancel")

    assert (actions(ended), ended.main.attributes["data-refresh"]) == ([], "")
    assert "The rollout is cancelled." in admin.see(f"{path}/resume").text
    assert "Rollout cancelled" in admin.see("/events?type=rollout.*").text


def test_a_paused_rollout_says_why_and_pages_its_tenants_by_state(admin, customer, stopped):
    first = admin.see(f"{stopped}?state=waiting&pageSize=2")
    last = admin.see(first.main.find("a", rel="next")[0].attributes["href"])

    assert "The canary has failed." in first.text
    assert "All 4 Waiting 3 Running 0 Done 0 Skipped 0 Failed 1" in first.text
    assert (names(first), names(last)) == (["two", "three"], ["newer"])
    assert "Failed Its pods crash. Unhealthy" in admin.see(f"{stopped}?state=failed").text
    assert "The canary has failed." in attention(admin.see("/dashboard"))["Paused rollout: Upgrade to v1.35.0"]
    assert f"/dashboard{stopped}" in admin.see("/rollouts?state=paused").links
    assert "rollout" not in customer.see("/dashboard").text.lower()


@pytest.mark.parametrize(("skip", "failed"), [("false", 0), ("true", 1)])
def test_resuming_retries_or_skips_the_failed(api, admin, stopped, skip, failed):
    resumed = confirm(admin, f"{stopped}/resume", {"skipFailed": skip})

    assert api.get(stopped).json()["state"] == "running"
    assert f"Waiting {4 - failed} Running 0 Done 0 Skipped 0 Failed {failed}" in resumed.text


def test_a_datastore_is_drained(server, api, admin, name):
    api.create(name, plan="large")
    store = f"/datastores/{api.get('/datastores/spare').json()['id']}"
    assert f"/dashboard{store}/drain" in admin.see("/datastores").links

    started = confirm(admin, f"{store}/drain")

    assert ("Drain the datastore spare" in started.text, names(started)) == (True, [name])
    assert api.get(store).json()["spec"]["cordoned"]
