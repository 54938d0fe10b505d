import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.db.dashboard.observed import observe
from tests.db.dashboard.screens import attention, names


def test_search_filters_and_pages_newest_first(server, api, customer, project):
    api.create("shop-one", project=project, externalId="Order_100%", labels={"tier": "gold"})
    second = api.create("shop-two", project=project, plan="large", externalId="order-1000")
    server.store.pass_for_ready(api.create("blog", project=project))

    for query, found in {
        "search=SHOP&phase=&plan=": ["shop-two", "shop-one"],
        "search=r_100%25": ["shop-one"],
        "search=tier%3Dgold": ["shop-one"],
        f"search={second['id']}": ["shop-two"],
        "plan=large": ["shop-two"],
        "dataStore=spare": ["shop-two"],
        "phase=Ready&version=v1.34.3": ["blog"],
        "version=v1.34&cluster=local&behindPlan=false": ["blog", "shop-two", "shop-one"],
        "behindPlan=true": [],
        "cluster=other": [],
        "region=eu": [],
        "search=nothing": [],
    }.items():
        assert names(customer.see(f"/tenants?{query}")) == found, query
    first = customer.see("/tenants?pageSize=2")
    api.create("late", project=project)
    last = customer.see(first.main.find("a", rel="next")[0].attributes["href"])
    assert (names(first), names(last), last.main.find("a", rel="next")) == (["blog", "shop-two"], ["shop-one"], [])


def test_the_overview_names_what_needs_attention_and_nothing_else(server, api, customer, project):
    sql, soon = server.store.sql, datetime.now(UTC) + timedelta(days=29)
    made = {name: api.create(name, project=project) for name in ("fine", "stuck", "failed", "full", "old")}
    for name, seconds in (("fine", 4), ("full", 6), ("old", 100)):
        server.store.pass_for_ready(made[name])
        took = (
            "UPDATE control_planes p SET first_ready_at = created_at + make_interval(secs => :s) "
            "FROM tenants t WHERE t.id = p.id AND p.id = :id"
        )
        sql(took, s=seconds, id=made[name]["id"])
    assert "Nothing needs attention" in customer.see("/dashboard").text

    def store(name, column, value):
        sql(f"UPDATE control_planes SET {column} = :value WHERE id = :id", value=value, id=made[name]["id"])

    sql("UPDATE operations SET created_at = now() - interval '3 minutes' WHERE tenant_id = :id", id=made["stuck"]["id"])
    store("failed", "phase", "Failed")
    near = {"type": "WithinQuota", "status": "False", "reason": "NearQuota", "message": "Nearly full."}
    store("full", "conditions", json.dumps([near | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]))
    for name, expiry in (("old", soon), ("fine", soon + timedelta(days=2))):
        store(name, "certificates", json.dumps([{"name": "admin", "expiresAt": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}]))
        store(name, "first_expiry", expiry)
    screen = customer.see("/dashboard")

    found = {name.removeprefix(f"{project} / "): text for name, text in attention(screen).items()}
    assert list(found) == ["stuck", "failed", "full", "old"]
    assert "Its creation has not ended" in found["stuck"]
    assert "Nearly full." in found["full"]
    assert f"valid until {soon:%Y-%m-%d}" in found["old"]
    assert "Provisioning 1 Ready 3 Failed 1" in screen.text
    assert "6.0 s median, and 95% within 100.0 s 1 < 5 s 1 < 10 s 0 < 20 s 0 < 40 s 0 < 80 s 1 longer" in screen.text
    assert names(customer.see("/tenants?problem=unhealthy")) == ["full", "failed"]


def test_only_the_provider_hears_of_the_cluster_the_stores_and_the_webhooks(server, api, admin, customer, name):
    api.add_datastore(name, {"driver": "SQLite", "sqlite": {"ephemeral": True}})
    api.make("webhooks", name=name, url="https://a.example.test")
    server.store.sql("UPDATE webhooks SET failing_since = now() WHERE name = :name", name=name)
    server.store.sql("UPDATE clusters SET isolation = 'Unknown'")

    found = attention(admin.see("/dashboard"))
    api.delete(f"/webhooks/{name}")

    assert found.keys() >= {f"Datastore {name}", f"Webhook {name}"}
    assert "No dispatcher has checked it" in found["Cluster local"]
    assert "new tenants wait" in found["The isolation of local"]
    assert attention(customer.see("/dashboard")) == {}


def test_operations_are_listed_within_the_scope_of_the_key(server, api, admin, customer, project, name):
    own = server.store.pass_for_ready(api.create("own", project=project))
    api.create(f"{name}-foreign")
    api.act(own, "sleep")
    failure = "state = 'failed', error_reason = 'X', error_message = 'It broke.'"
    server.store.sql(f"UPDATE operations SET {failure} WHERE tenant_id = :id AND kind = 'sleep'", id=own["id"])

    assert names(admin.see("/operations"))[:3] == ["own", f"{name}-foreign", "own"]
    assert names(admin.see(f"/operations?project={project}&kind=create")) == ["own"]
    assert names(customer.see("/operations?cluster=local")) == ["own", "own"]
    assert names(customer.see("/operations?project=default")) == []
    assert "Sleep Failed It broke." in admin.see(f"/operations?state=failed&project={project}").text
    assert "Sleep Failed The details may quote" in customer.see("/operations?state=failed").text


@pytest.mark.parametrize("phase", ["Provisioning", "Updating"])
def test_a_cause_that_will_not_pass_needs_attention_at_once_and_is_listed_once(server, api, customer, project, phase):
    pulling, starting = (api.create(name, project=project) for name in ("pulling", "starting"))
    observe(server, pulling, phase, "ImagePullFailed", "No such image.")
    observe(server, starting, phase, "PodsStarting")

    at_once = attention(customer.see("/dashboard"))
    server.store.sql(
        "UPDATE operations SET created_at = now() - interval '3 minutes' WHERE tenant_id = :id", id=pulling["id"]
    )

    assert list(at_once) == [f"{project} / pulling"]
    assert "No such image." in at_once[f"{project} / pulling"]
    assert customer.see("/dashboard").text.count("No such image.") == 1
