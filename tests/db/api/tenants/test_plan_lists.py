"""Flags, sidecars, volumes, mounts and ports of a tenant, beside those of its plan."""

import json

import pytest

from planeyard_core.models.merge import at_path, merge
from tests.support.clients.rest import expect, faults
from tests.support.specs import addons, deployment, resource, service, sidecar

AUDIT = ["--audit-log-path=-", "--audit-log-maxage", "7", "--v=1"]
FLAGS = "controlPlane.deployment.extraArgs.apiServer"


def extension(name, path, port):
    return merge(
        deployment(
            additionalContainers=[sidecar(name)],
            additionalVolumes=[{"name": name, "emptyDir": {}}],
            additionalVolumeMounts={"apiServer": [{"name": name, "mountPath": path}]},
        ),
        service(additionalPorts=[{"name": name, "port": port}]),
    )


def flags(*given):
    return deployment(extraArgs={"apiServer": list(given)})


def flags_of(tenant):
    return at_path(tenant["effectiveSpec"], FLAGS)


def names_of(tenant):
    plane = tenant["effectiveSpec"]["controlPlane"]
    paths = ("additionalContainers", "additionalVolumes", "additionalVolumeMounts.apiServer")
    lists = [*(at_path(plane["deployment"], path) for path in paths), plane["service"].get("additionalPorts")]
    return [[item["name"] for item in items or ()] for items in lists]


@pytest.fixture
def plan(api, name):
    tunnel = addons(konnectivity={"server": {"extraArgs": ["--v=2"]}})
    return api.make("plans", name=name, spec=merge(flags(*AUDIT), extension("planned", "/a", 81), tunnel))["name"]


def test_a_tenants_items_join_the_plans_and_replace_those_of_their_name(api, plan, name):
    tenant = api.create(name, plan=plan, spec=merge(flags("--v=4", "--profiling=false"), extension("own", "/b", 82)))

    assert flags_of(tenant) == [*AUDIT[:3], "--v=4", "--profiling=false"]
    assert names_of(tenant) == [["planned", "own"]] * 4
    assert names_of(api.change(tenant, spec=extension("own", "/a", 82)))[2] == ["own"]
    assert flags_of(api.change(tenant, spec=flags())) == AUDIT


def test_an_item_of_the_plan_is_removed_by_its_name_and_a_manifest_leaves_it_removed(api, plan, name):
    lists = ("additionalContainers", "additionalVolumes", "additionalVolumeMounts.apiServer", "additionalPorts")
    removals = ["extraArgs.apiServer:--audit-log-maxage", *(f"{one}:planned" for one in lists)]

    tenant = api.create(name, plan=plan, spec={"removeFromPlan": removals})

    assert (flags_of(tenant), names_of(tenant)) == ([AUDIT[0], AUDIT[3]], [[]] * 4)
    assert "removeFromPlan" not in tenant["effectiveSpec"]
    exported = api.get(f"/tenants/{tenant['id']}/manifest").text
    assert expect(api.apply(exported), 202)["items"][0]["action"] == "unchanged"
    assert flags_of(api.applied(json.dumps(resource(name, flags("--v=4"))))) == [AUDIT[0], "--v=4"]
    assert flags_of(api.change(tenant, spec={"removeFromPlan": None})) == [*AUDIT[:3], "--v=4"]


@pytest.mark.parametrize(
    ("removal", "cause"),
    [("extraArgs.apiServer:audit-log", "it has audit-log-path, audit-log-maxage, v"), ("flags:v", "the lists are")],
)
def test_a_removal_that_names_nothing_is_refused(api, plan, name, removal, cause):
    spec, tenant = {"removeFromPlan": [removal]}, api.create(name, plan=plan)

    for response in (
        api.post("/tenants", json={"name": "other", "plan": plan, "spec": spec}),
        api.patch(f"/tenants/{tenant['id']}", json={"spec": spec}),
    ):
        assert cause in faults(response)["spec.removeFromPlan[0]"]
