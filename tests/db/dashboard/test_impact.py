import pytest

from tests.db.dashboard.screens import facts, impact
from tests.support.clients.dashboard import Screen

REPLICAS = "spec.controlPlane.deployment.replicas"


@pytest.fixture
def tenant(server, api, name):
    made = server.store.pass_for_ready(api.create(name))
    server.store.sql("UPDATE control_planes SET replicas = 1, ready_replicas = 1 WHERE id = :id", id=made["id"])
    return made


def buttons(screen):
    return [button.text for button in screen.main.find("button")]


def test_a_confirmation_shows_its_impact_at_once_and_changes_nothing(api, admin, tenant):
    cursor, path = api.newest_cursor(), f"/tenants/{tenant['id']}"

    sleep, refresh = admin.see(f"{path}/sleep"), admin.see(f"{path}/refresh")
    unseen = Screen(admin.post(f"{path}/sleep", data={"csrf": admin.csrf}))

    assert facts(sleep) == {"Pods restart": "Yes", "API pauses": "Yes"}
    assert "asleep from false to true" in impact(sleep)
    assert facts(refresh) == {"Pods restart": "Yes", "API pauses": "No"}
    assert "the API goes on answering." in impact(refresh)
    assert (buttons(sleep), impact(unseen)) == (["Sleep"], impact(sleep))
    assert api.events(cursor=cursor) == []


def test_a_confirmation_says_at_once_that_it_would_be_refused(api, admin, tenant):
    api.act(tenant, "suspend")

    screen = admin.see(f"/tenants/{tenant['id']}/wake")

    assert "The tenant is suspended." in screen.text
    assert buttons(screen) == []


def test_values_that_are_edited_after_the_review_are_reviewed_again(api, admin, tenant):
    form = admin.see(f"/tenants/{tenant['id']}/scale")
    first = admin.send_form(form, {REPLICAS: "2"})
    second = admin.send_form(first, {REPLICAS: "3"})

    assert (buttons(form), buttons(first)) == (["Review the changes"], ["Confirm and scale", "Review again"])
    assert (first.fields[REPLICAS], facts(first)) == ("2", {"Pods restart": "No", "API pauses": "No"})
    assert "nothing has been done yet" in impact(second)
    assert f"{REPLICAS} from 1 to 3" in impact(second)
    assert api.read(tenant)["etag"] == tenant["etag"]
    admin.send_form(second)
    assert api.read(tenant)["spec"]["controlPlane"]["deployment"]["replicas"] == 3


def test_an_edit_of_a_datastore_says_that_its_tenants_restart(api, admin, tenant):
    store = api.get("/datastores/etcd").json()
    editor = admin.see(f"/datastores/{store['id']}/edit")

    reviewed = admin.send_form(editor, {"spec.endpoints": "new.example.test:2379"})

    assert facts(reviewed)["Pods restart"] == "Yes"
    assert "datastore etcd: endpoints" in impact(reviewed)
    assert api.get("/datastores/etcd").json()["etag"] == store["etag"]
