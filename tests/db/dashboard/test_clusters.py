import pytest

from tests.db.dashboard.clusters import KUBECONFIG, TOKEN, register
from tests.db.dashboard.screens import actions, attention, confirm, facts, impact, names


@pytest.fixture
def cluster(server, api, name):
    return register(server, api, name, region=name, capacity=5)


@pytest.fixture
def path(cluster):
    return f"/clusters/{cluster['id']}"


def test_a_cluster_is_registered_without_its_kubeconfig_ever_showing(api, admin, name):
    typed = {"name": name, "kubeconfig": KUBECONFIG, "dataStores": "etcd", "region": "eu", "capacity": "9"}
    refusals = [
        admin.send_form("/clusters/new", typed | fault)
        for fault in (
            {"dataStores": "nowhere"},
            {"kubeconfig": KUBECONFIG.replace("token:", "exec:")},
            {"kubeconfig": KUBECONFIG.replace(f"{TOKEN}}}", f"{TOKEN}]")},
        )
    ]
    made = admin.send_form(refusals[0], dataStores="etcd")

    assert [list(screen.errors) for screen in refusals] == [["dataStores"], ["kubeconfig"], ["kubeconfig"]]
    assert (refusals[0].fields["region"], refusals[0].fields["kubeconfig"]) == ("eu", "")
    assert "at https://k8s.example.test:6443" in made.text
    assert "etcd is being checked" in made.text
    assert not any(TOKEN in screen.response.text for screen in (*refusals, made, admin.see(f"{made.url.path}/edit")))
    assert api.get(f"/clusters/{name}").json()["capacity"] == 9


def test_the_kubeconfig_is_replaced_in_its_own_form_and_not_in_the_editor(api, admin, path):
    editor, other = admin.see(f"{path}/edit"), KUBECONFIG.replace("k8s.", "new.")

    refused = admin.send_form(editor, settings=f"{editor.fields['settings']}kubeconfig: {other!r}")
    replaced = admin.send_form(f"{path}/kubeconfig", kubeconfig=other)

    assert "cannot have `kubeconfig`" in refused.errors["settings"]
    assert not any(TOKEN in screen.response.text for screen in (refused, replaced))
    assert api.get(path).json()["server"] == "https://new.example.test:6443"


def test_a_cluster_is_edited_cordoned_and_deleted(api, admin, path, name):
    settings = admin.see(f"{path}/edit").fields["settings"].replace("capacity: 5", "capacity: 7")
    edited = confirm(admin, f"{path}/edit", {"settings": settings.replace("32767", "31000")})
    assert (facts(edited)["Tenants"], api.get(path).json()["lastNodePort"]) == ("0 of 7", 31000)

    assert "Uncordon" in actions(admin.send_form(f"{path}/cordon"))
    assert f"{name} Cordoned" in admin.see("/clusters").text
    assert actions(admin.send_form(f"{path}/uncordon")) == ["Edit", "Replace the kubeconfig", "Cordon", "Delete"]

    listed = names(admin.send_form(f"{path}/delete", confirm=name))
    assert ("local" in listed, name in listed) == (True, False)


def test_the_list_and_the_overview_say_why_a_cluster_is_not_ready(server, api, admin, path, name):
    api.create(name, cluster=name)
    fault = "checked_at = now(), fault_reason = 'Unreachable', fault_message = 'It is silent.'"
    server.store.sql(f"UPDATE clusters SET {fault} WHERE name = :name", name=name)

    assert f"{name} Not readyIt is silent. Unreachable {name} 1 of 5" in admin.see("/clusters").text
    assert "It is silent." in attention(admin.see("/dashboard"))[f"Cluster {name}"]
    assert "Drain it first." in admin.see(f"{path}/delete").text
    assert "Delete" not in actions(admin.see(path))


def test_a_region_is_offered_to_a_member_only_if_a_plan_allows_it(api, admin, customer, cluster, name):
    assert not {"region", "cluster"} & customer.see("/tenants/new").fields.keys()
    api.make("plans", name=name, memberFields=["region"])

    made = customer.send_form("/tenants/new", name="near", plan=name, region=name)
    admin.send_form("/tenants/new", name=f"{name}-placed", cluster=name)

    assert (facts(made)["Cluster"], facts(made)["Region"]) == (name, name)
    assert names(admin.see(f"/tenants?region={name}")) == [f"{name}-placed", "near"]


def test_a_tenant_is_relocated_once_its_new_endpoint_is_accepted(server, api, admin, cluster, name):
    tenant = server.store.pass_for_ready(api.create(name, cluster="local"))
    running = "replicas = 1, endpoint = 'https://192.0.2.1:6443'"
    server.store.sql(f"UPDATE control_planes SET {running} WHERE id = :id", id=tenant["id"])

    refused = admin.send_form(f"/tenants/{tenant['id']}/relocate", cluster=name)
    reviewed = admin.send_form(refused, acceptNewEndpoint="on")
    assert refused.errors.keys() == {"acceptNewEndpoint"}
    assert "Its endpoint changes." in impact(reviewed)
    assert api.read(tenant)["cluster"] == "local"

    assert "Moving endpoint" in admin.send_form(reviewed).text
    assert api.read(tenant)["cluster"] == name


@pytest.mark.parametrize(("fault", "urgent"), [(None, False), ("Unreachable", True)])
def test_a_drain_cordons_once_confirmed_and_hurries_if_the_cluster_is_down(
    server, api, admin, path, name, fault, urgent
):
    api.create(name, cluster=name)
    server.store.sql("UPDATE clusters SET fault_reason = :fault WHERE name = :name", fault=fault, name=name)

    reviewed = admin.send_form(f"{path}/drain", cluster="local")
    assert f"default / {name}" in impact(reviewed)
    assert not api.get(path).json()["cordoned"]
    started = admin.send_form(reviewed)

    rollout = api.get(started.url.path.removeprefix("/dashboard")).json()
    assert (rollout["selector"]["cluster"], rollout["change"]["cluster"], rollout["urgent"]) == (name, "local", urgent)
    assert api.get(path).json()["cordoned"]
