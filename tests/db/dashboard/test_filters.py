import pytest

from planeyard_core.models.requests import MOST_COUNTED
from tests.db.dashboard.screens import link, part

LISTS = ("tenants", "tenants/deleted", "backups", "keys", "operations", "events", "usage", "usage/csv")


@pytest.mark.parametrize("path", LISTS)
def test_a_slip_in_a_project_stands_beside_its_filter_with_the_name_that_was_meant(admin, path):
    for typed, cause in (("Other", "must be lower-case"), ("oth", "there is no project 'oth'")):
        screen = admin.see(f"/{path}?project={typed}")

        assert (screen.status, screen.fields["project"], screen.errors["project"][: len(cause)]) == (422, typed, cause)
        assert screen.main.attributes["data-refresh"] == ""
        assert admin.see(link(screen, "other")).status == 200
    assert screen.main.find("input", name="project")[0].attributes["list"] == "projects"


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("usage?start=2020-02-01&end=2020-01-01", "end"),
        ("usage?start=yesterday", "start"),
        ("usage?start=2000-01-01", "start"),
        ("tenants?project=my shop", "project"),
        ("tenants?version=new", "version"),
        ("operations?cluster=Local", "cluster"),
        ("keys?name=My key", "name"),
        ("rollouts?state=done", "state"),
    ],
)
def test_any_slip_keeps_the_page_and_what_was_typed(admin, query, field):
    screen = admin.see(f"/{query}")

    assert (screen.errors.keys(), screen.fields[field]) == ({field}, screen.url.params[field])
    assert "Nothing is listed" in screen.text


def test_a_parameter_that_has_no_input_is_named_above_the_list(admin):
    assert "pageToken: is not a token" in admin.see("/events?pageToken=x").text


def test_lists_show_their_totals_and_a_long_log_is_not_counted_to_its_end(server, api, admin, project):
    for name in ("a", "b", "c"):
        tenant = server.store.pass_for_ready(api.create(name, project=project))
        api.act(tenant, "backups")
    totals = {"backups": "3 backups", "operations": "6 operations", "events": "13 events"}

    assert {path: part(admin.see(f"/{path}?project={project}&pageSize=2"), "total") for path in totals} == totals
    server.store.sql(
        "INSERT INTO events (id, type, created_at, project_id, subject, data) SELECT gen_random_uuid(), "
        "'project.updated', now(), id, id, '{}' FROM projects, generate_series(1, :count) WHERE name = :name",
        count=MOST_COUNTED,
        name=project,
    )
    assert part(admin.see(f"/events?project={project}"), "total") == "More than 10,000 events"
