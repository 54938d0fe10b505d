import csv

import pytest

PERIOD = {"start": "2020-01-30", "end": "2020-02-02"}


@pytest.fixture
def tenants(server, api, project, name):
    """Two of the project and one of another were ready for 12 hours on 31 January, and for 6 on the next day."""
    for tenant in (api.create("a", project=project), api.create("b", project=project), api.create(name)):
        server.store.sql(
            "INSERT INTO usage_spans (tenant_id, plan_id, state, started_at, ended_at) "
            "SELECT id, plan_id, 'ready', '2020-01-31 12:00Z', '2020-02-01 06:00Z' FROM tenants WHERE id = :id",
            id=tenant["id"],
        )


def test_the_totals_and_the_chart_cover_all_pages_of_the_filter(admin, project, tenants):
    screen = admin.see(f"/usage?start={PERIOD['start']}&end={PERIOD['end']}&project={project}&pageSize=1")

    assert [one.text for one in screen.main.find("b", **{"class": "figure"})] == ["36 h", "0 s", "0 s"]
    days = screen.main.find(id="totals")[0].find("g")
    assert [day.text.split(",")[0].strip() for day in days] == [
        "2020-01-30: 0 s ready",
        "2020-01-31: 24 h ready",
        "2020-02-01: 12 h ready",
    ]
    assert [[bar.attributes["height"] for bar in day.find("rect")] for day in days] == [[], ["100.0"], ["50.0"]]


def test_the_download_is_of_what_the_fields_say_and_is_named_after_them(admin, customer, project, tenants):
    screen = admin.see("/usage")
    (button,) = [one for one in screen.main.find("form")[0].find("button") if one.text == "Download CSV"]
    address = screen.url.join(button.attributes["formaction"])

    for answer in (
        admin.get(address, params=screen.fields | PERIOD | {"project": project}),
        customer.get(address, params=PERIOD),
    ):
        assert f'filename="usage-{project}-2020-01-30-to-2020-02-02.csv"' in answer.headers["content-disposition"]
        assert [(row["project"], row["readySeconds"]) for row in csv.DictReader(answer.text.splitlines())] == [
            (project, "64800")
        ] * 2
    assert "usage-all-projects-2020-01-30" in admin.get(address, params=PERIOD).headers["content-disposition"]
