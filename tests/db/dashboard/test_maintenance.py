import pytest

from tests.db.dashboard.screens import actions, confirm, facts, names

WINDOW = {"days": ["Sat", "Sun"], "start": "02:30", "timeZone": "Europe/Berlin"}
TYPED = {f"maintenanceWindow.{name}": " ".join(value) if name == "days" else value for name, value in WINDOW.items()}
SHOWN = "Sat, Sun at 02:30 Europe/Berlin, for 4 h"


@pytest.fixture
def tenant(api, project, name):
    api.make("plans", name=name, maintenanceWindow=WINDOW, memberFields=["maintenanceWindow", "autoUpgrade"])
    return api.create(name, project=project, plan=name)


def test_a_plan_is_made_with_clusters_a_window_and_automatic_upgrades(api, admin, name):
    refused = admin.send_form("/plans/new", TYPED | {"name": name, "maintenanceWindow.timeZone": "Mars"})
    screen = admin.send_form(refused, TYPED, clusters="local", autoUpgrade="on")

    assert refused.errors.keys() == {"maintenanceWindow.timeZone"}
    (card,) = [card for card in screen.main.find("section") if card.text.split()[0] == name]
    assert facts(card).items() >= {"Clusters": "local", "Maintenance": SHOWN, "Automatic upgrades": "On"}.items()
    assert api.plan(name)["maintenanceWindow"].items() >= WINDOW.items()


def test_one_edited_part_gives_a_tenant_a_window_of_its_own_until_all_are_emptied(api, customer, tenant):
    form = f"/tenants/{tenant['id']}/maintenance"

    own = confirm(customer, form, {"maintenanceWindow.start": "04:00"})
    inherited = confirm(customer, form, dict.fromkeys([*TYPED, "maintenanceWindow.durationMinutes"], ""))

    assert facts(own)["Maintenance"] == SHOWN.replace("02:30", "04:00")
    assert facts(inherited)["Maintenance"] == SHOWN


def test_what_is_not_edited_goes_on_following_the_plan(api, customer, tenant, name):
    form = f"/tenants/{tenant['id']}/maintenance"

    assert facts(confirm(customer, form, {"autoUpgrade": "on"}))["Automatic upgrades"] == "On"
    api.patch(f"/plans/{name}", json={"maintenanceWindow": None})

    shown = facts(confirm(customer, form, {"autoUpgrade": "plan"}))
    assert (shown["Maintenance"], shown["Automatic upgrades"]) == ("Any time", "Off")


def test_a_member_is_offered_only_what_its_plan_allows(api, customer, tenant, name):
    path = f"/tenants/{tenant['id']}"
    api.patch(f"/plans/{name}", json={"memberFields": ["autoUpgrade"]})
    assert not TYPED.keys() & customer.see(f"{path}/maintenance").fields.keys()
    assert facts(confirm(customer, f"{path}/maintenance", {"autoUpgrade": "on"}))["Automatic upgrades"] == "On"

    api.patch(f"/plans/{name}", json={"memberFields": []})

    assert "Maintenance" not in actions(customer.see(path))
    assert customer.see(f"{path}/maintenance").status == 403


def test_a_tenant_is_behind_its_plan_until_it_is_refreshed(api, customer, tenant, name):
    path = f"/tenants/{tenant['id']}"
    api.patch(f"/plans/{name}", json={"spec": {"controlPlane": {"deployment": {"replicas": 4}}}})

    assert "It is behind its plan" in customer.see(path).text
    assert names(customer.see("/tenants?behindPlan=true")) == [name]
    assert "behind its plan" not in customer.send_form(f"{path}/refresh").text
