from urllib.parse import quote

import pytest

from tests.db.dashboard.screens import actions, facts, link, names, part


@pytest.fixture(scope="module")
def customers(server):
    server.store.sql(
        "INSERT INTO projects (id, name, revision, created_at, updated_at, external_id, quota, private_plans) "
        "SELECT gen_random_uuid(), name, 1, now(), now(), reference, '{}', '[]' FROM ("
        "SELECT 'shop-' || n, 'Acct_' || n FROM generate_series(1, 120) n "
        "UNION ALL VALUES ('shop', NULL), ('bakery', 'B 7%')) AS customer (name, reference)"
    )


@pytest.mark.parametrize(
    ("text", "found"),
    [("AKER", ["bakery"]), (" acct_117 ", ["shop-117"]), ("b 7%", ["bakery"]), ("p-120", ["shop-120"]), ("t%1", [])],
)
def test_a_customer_is_found_by_part_of_its_name_or_external_id_in_any_case(api, rpc, admin, customers, text, found):
    assert names(admin.see(f"/projects?search={quote(text)}")) == found
    assert [one["name"] for one in api.get("/projects", params={"search": text}).json()["items"]] == found
    assert [one["name"] for one in rpc("ListProjects", search=text).get("items", [])] == found


def test_many_matches_are_counted_and_the_best_come_first(admin, customers):
    screen = admin.see("/projects?search=Shop")

    assert (part(screen, "total"), len(names(screen))) == ("121 projects", 50)
    assert part(screen, "best").startswith("The best matches: shop, ")
    assert part(admin.see(link(screen, "Next page")), "total") == "121 projects"
    assert list(admin.get("/projects/suggestions?search=acct_11").json().items())[:2] == [
        ("shop-11", "Acct_11"),
        ("shop-110", "Acct_110"),
    ]


def test_a_projects_page_has_its_tenants_keys_quota_usage_and_events(server, api, admin, customer, project, name):
    api.patch(f"/projects/{project}", json={"quota": {"tenants": 1}})
    tenant = api.create("web", project=project)
    api.create(f"{name}-foreign")
    server.store.sql(
        "UPDATE usage_spans SET started_at = date_trunc('month', now()) WHERE tenant_id = :id", id=tenant["id"]
    )

    screen = admin.see(link(admin.see(f"/projects?search={project}"), project))

    assert [row.find("a")[0].text for row in screen.main.find(id="tenants")[0].find("tr")[1:]] == ["web"]
    assert f"{project} member" in part(screen, "keys")
    assert facts(screen).items() >= {"Tenants": "1 of 1", "Replicas": "1, no limit"}.items()
    assert screen.main.find(id="usage")[0].find("rect")
    assert "web · Tenant created" in part(screen, "timeline")
    assert "foreign" not in screen.text
    assert (actions(screen), "as many tenants as its quota allows" in screen.text) == (["New key", "Edit"], True)
    own = customer.see(screen.url.path)
    assert (own.status, part(own, "keys"), actions(own)) == (200, "", [])


def test_a_new_customer_with_a_former_ones_name_shows_nothing_of_it(api, admin, project):
    api.make("api-keys", name="former", role="viewer", project=project)
    api.delete(f"/projects/{project}")

    screen = admin.send_form("/projects/new", name=project)

    assert (screen.notice, screen.main.find("h1")[0].text) == (f"The project {project} is created.", project)
    assert "former" not in screen.text


def test_a_new_tenant_from_a_customers_pages_is_that_customers(api, admin, project):
    pages = (f"/tenants?project={project}", f"/tenants?project={project}&cluster=Slip", f"/projects/named/{project}")
    for number, page in enumerate(pages):
        made = admin.send_form(link(admin.see(page), "New tenant"), name=f"t{number}")

        assert made.notice == f"Accepted: create t{number} in the project {project}."
    assert len(api.tenants(project=project)) == 3


def test_a_quota_is_saved_and_shown_and_private_plans_are_ticked(api, admin, name):
    api.make("plans", name=name, private=True)
    made = admin.send_form("/projects/new", {"name": name, "quota.tenants": "2", "quota.replicas": "6"})
    form = admin.see(link(made, "Edit"))

    saved = admin.send_form(form, {"quota.tenants": "", "privatePlans": name})

    assert form.main.find("input", type="checkbox", name="privatePlans", value=name)
    assert saved.notice == f"The project {name} is saved."
    assert facts(saved).items() >= {"Tenants": "0, no limit", "Replicas": "0 of 6", "Private plans": name}.items()
