from functools import partial

from tests.support.clients.command import Planeyard
from tests.support.clients.receiver import Receiver
from tests.support.waiting import until


def test_a_backup_is_restored_with_the_command_and_a_portal_hears_of_it_beside_one_that_hangs(
    installation, api, tenant, admin, name, request
):
    command, portal, dead = Planeyard(installation.sandbox.url, api.token), Receiver(), Receiver()
    admin("create", "configmap", name, "--from-literal=text=saved")

    with portal.listening(), dead.hanging():
        for hook, receiver in (("portal", portal), ("dead", dead)):
            receiver.secret = api.make("webhooks", name=hook, url=receiver.url)["secret"]
            request.addfinalizer(partial(api.delete, f"/webhooks/{hook}"))
        backup = command.json("backups", "create", "acme")
        admin("delete", "configmap", name)
        admin("create", "configmap", f"{name}-newer")

        command("tenants", "restore", "acme", backup["id"], "--yes")

        until(
            lambda: (
                "restore"
                in {event["data"].get("kind") for event in portal.events if event["type"] == "operation.succeeded"}
            ),
            "the portal has been told",
        )

    assert admin.get("configmap", name)["data"] == {"text": "saved"}
    assert admin.get("configmap", f"{name}-newer") == {}
    assert api.get("/webhooks/dead/deliveries?state=succeeded").json()["items"] == []
    assert "token=private" not in installation.sandbox.log_file("worker").read_text()
