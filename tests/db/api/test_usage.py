import csv

import pytest

from tests.support.clients.rest import expect, faults

STATES = ("readySeconds", "asleepSeconds", "unavailableSeconds")


@pytest.fixture
def tenants(server, api, project):
    """Each was ready from noon on 31 January to 06:00 on 1 February, and has been unavailable since."""
    made = [api.create(name, project=project, externalId=order) for name, order in (("a", '=cmd|"x",y'), ("b", None))]
    for tenant in made:
        server.store.sql(
            "UPDATE usage_spans SET started_at = '2020-02-01 06:00Z' WHERE tenant_id = :id", id=tenant["id"]
        )
        server.store.sql(
            "INSERT INTO usage_spans (tenant_id, plan_id, state, started_at, ended_at) "
            "SELECT id, plan_id, 'ready', '2020-01-31 12:00Z', '2020-02-01 06:00Z' FROM tenants WHERE id = :id",
            id=tenant["id"],
        )
    return made


@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        ("2020-01-01", "2020-02-01", [12, 0, 0]),
        ("2020-02-01", "2020-03-01", [6, 0, 29 * 24 - 6]),
        ("2020-02-01T06:00:00+01:00", "2020-02-01T08:00:00.9Z", [1, 0, 2]),
        ("2020-01-01", "2020-01-31T12:00:00Z", None),
    ],
)
def test_a_period_cuts_the_spans(member, tenants, start, end, hours):
    page = expect(member.get("/usage", params={"start": start, "end": end, "tenantId": tenants[0]["id"]}), 200)

    assert [[item[state] / 3600 for state in STATES] for item in page["items"]] == ([hours] if hours else [])


def test_json_pages_grpc_and_csv_agree_and_text_stays_text(api, rpc, project, tenants):
    query = {"start": "2020-01-01", "end": "2020-02-01", "project": project}

    first = api.get("/usage", params=query | {"pageSize": 1}).json()
    second = api.get("/usage", params=query | {"pageToken": first["nextPageToken"]}).json()
    text = api.get("/usage", params=query | {"format": "csv"}).text

    rows, items = list(csv.DictReader(text.splitlines())), first["items"] + second["items"]
    assert [(row["tenantName"], row["readySeconds"]) for row in rows] == [("a", "43200"), ("b", "43200")]
    assert (list(rows[0]), rows[0]["end"]) == (["start", "end", *items[0]], "2020-02-01T00:00:00Z")
    assert [row["tenantExternalId"] for row in rows] == [f"'{items[0]['tenantExternalId']}", ""]
    period = {"start": {"seconds": 1577836800}, "end": {"seconds": 1580515200}, "project": project}
    assert rpc("ExportUsage", **period)["csv"] == text
    assert [item["tenantId"] for item in rpc("ListUsage", **period)["items"]] == [item["tenantId"] for item in items]


def test_a_page_can_end_between_two_plans_of_one_tenant(server, api, project, tenants):
    server.store.sql(
        "UPDATE usage_spans SET plan_id = (SELECT id FROM plans WHERE name = 'large') "
        "WHERE tenant_id = :id AND state = 'ready'",
        id=tenants[0]["id"],
    )
    query = {"start": "2020-01-01", "end": "2020-03-01", "project": project, "pageSize": 1}

    pages = [api.get("/usage", params=query).json()]
    while token := pages[-1]["nextPageToken"]:
        pages.append(api.get("/usage", params=query | {"pageToken": token}).json())

    found = [(one["tenantName"], one["plan"], one["readySeconds"] / 3600) for page in pages for one in page["items"]]
    assert sorted(found) == [("a", "large", 18), ("a", "standard", 0), ("b", "standard", 18)]


def test_the_future_is_not_billed_and_a_bad_period_is_named(member, tenants):
    page = member.get("/usage", params={"start": "2020-02-02", "end": "2999-01-01"}).json()

    assert page["end"] < "2999"
    assert page["items"][0]["unavailableSeconds"] < 100 * 365 * 24 * 3600
    assert member.get("/usage", params={"start": "2999-01-01"}).json()["items"] == []
    assert "with its zone" in faults(member.get("/usage?start=2020-01-01T00:00:00"))["start"]
    assert "before start" in faults(member.get("/usage?start=2020-02-01&end=2020-01-01"))["end"]


def test_totals_are_the_sums_of_the_records_by_day_over_rest_and_grpc(api, rpc, member, project, tenants):
    period = {"start": "2020-01-31T18:00:00Z", "end": "2020-02-02"}

    totals = expect(member.get("/usage/totals", params=period), 200)

    records = member.get("/usage", params=period).json()["items"]
    assert [totals[state] for state in STATES] == [sum(record[state] for record in records) for state in STATES]
    assert [[day[state] / 3600 for state in STATES] for day in totals["days"]] == [[12, 0, 0], [12, 0, 36]]
    assert [totals["final"], *(day["final"] for day in totals["days"])] == [False, True, False]
    assert api.get("/usage/totals", params=period | {"project": project}).json() == totals
    assert member.get("/usage/totals", params=period | {"project": "default"}).json()["readySeconds"] == 0
    one = rpc("GetUsageTotals", start={"seconds": 1580428800}, end={"seconds": 1580601600}, tenant_id=tenants[0]["id"])
    assert int(one["readySeconds"]) == 18 * 3600
    assert list(faults(member.get("/usage/totals", params={"start": "2000-01-01"}))) == ["start"]
