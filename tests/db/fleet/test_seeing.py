"""The filters of tenants and operations, and the impact of a dry run."""

import pytest

from tests.support.clients.rest import expect
from tests.support.specs import ASLEEP, addons, network, service, version

DRY = {"dryRun": True}


def test_tenants_filter_by_what_they_run_and_where(api, store, serving, add_cluster):
    add_cluster("fra", region="eu")
    serving("a", cluster="local", spec=version("v1.33.4"))
    serving("b", plan="large", spec=version("v1.34.3"))
    upgrading = serving("c", cluster="fra", spec=version("v1.34.3"))
    api.change(upgrading, spec=version("v1.35.0"))
    expect(api.patch("/plans/large", json={"storageQuota": "3Gi"}), 200)

    def names(**filters):
        return "".join(tenant["name"] for tenant in api.tenants(**filters))

    assert [names(version=one) for one in ("v1.33.4", "1.34", "v1.35.0", "v1.3")] == ["a", "bc", "c", ""]
    assert [names(plan="large"), names(dataStore="etcd"), names(cluster="local"), names(region="eu")] == [
        "b",
        "ac",
        "ab",
        "c",
    ]
    assert (names(behindPlan=True), names(behindPlan=False)) == ("b", "ac")


def test_a_tenant_is_behind_while_its_plan_has_a_newer_version_than_it_could_take(api, store, serving):
    expect(api.patch("/plans/standard", json={"spec": version("v1.33.4")}), 200)
    tenant = serving("a")
    expect(api.patch("/plans/standard", json={"spec": version("v1.35.0")}), 200)

    assert api.act(tenant, "refresh")["behindPlan"]


def test_operations_are_listed_newest_first_within_the_callers_project(api, serving):
    mine, theirs = serving("mine"), serving("theirs", project="other")
    api.scale(mine, 2)

    def listed(client=api, **filters):
        page = expect(client.get("/operations", params=filters), 200)
        return [(one["tenantName"], one["kind"]) for one in page["items"]], page["nextPageToken"]

    first, token = listed(pageSize=2)
    assert (first, listed(pageSize=2, pageToken=token)) == (
        [("mine", "scale"), ("theirs", "create")],
        ([("mine", "create")], None),
    )
    assert listed(state="pending") == listed(kind="scale") == ([("mine", "scale")], None)
    with api.with_key("viewer", "other") as viewer:
        assert (
            listed(viewer) == listed(project="other") == listed(tenantId=theirs["id"]) == ([("theirs", "create")], None)
        )
        assert listed(viewer, tenantId=mine["id"]) == listed(cluster="elsewhere") == ([], None)


@pytest.mark.parametrize(
    ("method", "path", "body", "field", "restarts", "pauses"),
    [
        ("PATCH", "", {"labels": {"a": "b"}}, "labels.a", False, False),
        ("PATCH", "", {"spec": addons(coreDNS={})}, "spec.addons", False, False),
        (
            "PATCH",
            "",
            {"spec": service(additionalMetadata={"labels": {"a": "b"}})},
            "spec.controlPlane.service.additionalMetadata",
            False,
            False,
        ),
        ("PUT", "/scale", {"replicas": 3}, "spec.controlPlane.deployment.replicas", False, False),
        ("PATCH", "", {"spec": network(certSANs=["a.test"])}, "spec.networkProfile.certSANs", True, False),
        ("POST", "/rotate", {}, "certificates", True, False),
        ("PATCH", "", {"spec": network(port=7443)}, "spec.networkProfile.port", True, True),
        ("PATCH", "", {"spec": {"dataStore": "spare"}}, "spec.dataStore", True, True),
        ("POST", "/sleep", {}, "asleep", True, True),
        ("DELETE", "", None, "deleted", True, True),
    ],
)
def test_a_dry_run_says_what_changes_and_whether_pods_restart_or_the_api_pauses(
    api, serving, method, path, body, field, restarts, pauses
):
    tenant = serving("acme")

    impact = expect(api.request(method, f"/tenants/{tenant['id']}{path}", json=body, params=DRY), 202)["impact"]

    assert ([change["field"] for change in impact["changes"]], impact["restartsPods"], impact["pausesApi"]) == (
        [field],
        restarts,
        pauses,
    )
    assert (api.read(tenant), "impact" in tenant) == (tenant, False)


def test_an_impact_has_values_but_no_secret_and_knows_when_nothing_runs(api, serving):
    def impact_of(tenant, **fields):
        return expect(api.patch(f"/tenants/{tenant['id']}", json=fields, params=DRY), 202)["impact"]

    running, asleep = serving("a", spec=version("v1.34.3")), serving("b", spec=ASLEEP | version("v1.34.3"))
    secret = impact_of(running, files={"secrets": {"key": {"stringData": {"k": "hidden"}}}})

    wanted = {"subject": "tenant a", "field": "spec.kubernetes.version", "before": '"v1.34.3"', "after": '"v1.35.0"'}
    assert wanted in impact_of(running, spec=version("v1.35.0"))["changes"]
    assert (secret["changes"], secret["restartsPods"]) == (
        [wanted | {"field": "files", "before": None, "after": None}],
        False,
    )
    assert not impact_of(asleep, spec=version("v1.35.0"))["restartsPods"]
    assert impact_of(running)["summary"] == "Nothing changes."


def test_a_datastores_dry_run_counts_the_tenants_that_it_restarts(api, serving):
    serving("a"), serving("b")

    def impact_of(**spec):
        impact = expect(api.patch("/datastores/etcd", json={"spec": spec}, params=DRY), 202)["impact"]
        return [change["field"] for change in impact["changes"]], impact["tenants"], impact["restartsPods"]

    assert (impact_of(endpoints=["new.example.test:2379"]), impact_of(capacity=9)) == (
        (["endpoints"], 2, True),
        (["capacity"], 0, False),
    )


def test_every_route_with_a_dry_run_documents_an_impact(api):
    document = api.get("/openapi.json").json()
    calls = [call for path in document["paths"].values() for call in path.values()]
    dry = [call for call in calls if any(one["name"] == "dryRun" for one in call.get("parameters", ()))]

    for call in dry:
        (answer,) = (answer for status, answer in call["responses"].items() if status.startswith("2"))
        model = answer["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        assert "impact" in document["components"]["schemas"][model]["properties"], call["operationId"]
    assert len(dry) > 40
