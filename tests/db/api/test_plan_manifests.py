"""A plan's manifests, as they are checked, shown and copied."""

import json
from pathlib import Path

import pytest

from tests.support.clients.command import Planeyard
from tests.support.clients.dashboard import Dashboard
from tests.support.clients.rest import expect, faults

CNI = (Path(__file__).parents[3] / "examples/cni/kube-router.yaml").read_text()
ONE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
FIELD = "manifests.a.content"


@pytest.mark.parametrize(
    ("content", "field", "cause"),
    [
        ("# nothing\n---\n", FIELD, "no object"),
        ("cni.yaml", FIELD, "text of the file"),
        ("a:\n\tb: 1", FIELD, "tabs"),
        ("kind: ConfigMap", FIELD, "object 1 needs a valid apiVersion"),
        (f"{ONE}---\n{ONE.replace('name: a', 'generateName: a')}", FIELD, "object 2 needs a valid metadata.name"),
        (ONE.replace("name: a", "name: .."), FIELD, "metadata.name"),
        (ONE.replace("v1", "../../v1"), FIELD, "apiVersion"),
        (ONE.replace("name: a", "name: a, labels: {on: true}"), FIELD, "quotes"),
        (f"{ONE}---\n{ONE}", FIELD, "is the ConfigMap a once more"),
        (ONE + "data:\n  a: ${planeyard.podCIDR}", FIELD, "${planeyard.podCIDR}, which is none of"),
        (ONE + "#" * 800_000, "manifests", "the limit is"),
        ("---\n".join(ONE.replace(" a}", f" a{n}}}") for n in range(501)), "manifests", "501 objects"),
    ],
    ids=lambda value: value[:20],
)
def test_a_manifest_that_cannot_be_applied_is_refused(api, name, content, field, cause):
    found = faults(api.post("/plans", json={"name": name, "manifests": {"a": {"content": content}}}))

    assert (list(found), cause in found[field]) == ([field], True), found
    assert api.get(f"/plans/{name}").status_code == 404


def test_only_an_admin_reads_them_and_they_are_stored_encrypted(server, api, rpc, member, name):
    listed = json.dumps(
        {"kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "hunter2"}}]}
    )
    manifests = {"cni": {"content": CNI, "mode": "heal"}, "login": {"content": listed, "mode": "once"}}

    assert (
        rpc("CreatePlan", name=name, manifests=manifests)["plan"]["manifests"]
        == api.plan(name)["manifests"]
        == manifests
    )
    assert member.plan(name)["manifests"] == {key: one | {"content": None} for key, one in manifests.items()}
    assert "hunter2" not in str(server.store.sql("SELECT * FROM plan_manifests, plans")) + json.dumps(api.events())


def test_a_tenant_keeps_its_edition_until_it_is_refreshed(server, api, name):
    api.make("plans", name=name, manifests={"a": {"content": ONE}})
    tenant = api.create(name, plan=name)

    def is_as_the_plan():
        same = "SELECT plan_manifests_id IS NOT DISTINCT FROM manifests_id FROM control_planes c, plans p"
        return server.store.sql(f"{same} WHERE c.id = :id AND p.name = :name", id=tenant["id"], name=name)[0][0]

    expect(api.patch(f"/plans/{name}", json={"description": "The same", "manifests": {"a": {"mode": "heal"}}}), 200)
    assert (is_as_the_plan(), api.read(tenant)["behindPlan"]) == (True, False)
    expect(api.patch(f"/plans/{name}", json={"manifests": {"b": {"content": CNI}}}), 200)
    assert (is_as_the_plan(), api.read(tenant)["behindPlan"]) == (False, True)
    assert "manifests" in json.dumps(expect(api.post(f"/tenants/{tenant['id']}/refresh?dryRun=true"), 202)["impact"])
    api.act(tenant, "refresh")
    assert (is_as_the_plan(), list(api.plan(name)["manifests"])) == (True, ["a", "b"])


def test_the_command_and_the_dashboard_add_edit_and_remove_one(server, api, name, tmp_path):
    planeyard, admin = Planeyard(server.url, server.token), Dashboard(server.url, server.token)
    path, file = f"/plans/{api.make('plans', name=name)['id']}/manifests", tmp_path / "cni.yaml"
    file.write_text(CNI, encoding="utf-16")

    planeyard("plans", "set-manifest", name, "cni", "--file", file, "--mode=once")
    admin.send_form(f"{path}/new", name="more", content=ONE)
    admin.send_form(f"{path}/cni/edit", mode="heal")

    assert api.plan(name)["manifests"] == {
        "cni": {"content": CNI, "mode": "heal"},
        "more": {"content": ONE, "mode": "heal"},
    }
    assert admin.send_form(f"{path}/new", name="cni", content=ONE).status == 409
    admin.send_form(f"{path}/more/remove")
    assert "no manifest" in planeyard.failure(3, "plans", "remove-manifest", name, "more")
    planeyard("plans", "remove-manifest", name, "cni")
    assert api.plan(name)["manifests"] == {}
