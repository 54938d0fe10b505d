"""One customer's life, as a provider's portal sees it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

from planeyard_core.plans.member_fields import MemberField
from tests.support.clients.command import Planeyard
from tests.support.clients.receiver import Receiver
from tests.support.specs import deployment


def subscribed(api, name):
    receiver = Receiver()
    receiver.secret = api.make("webhooks", name=name, url=receiver.url)["secret"]
    return receiver


def test_a_scripted_life_is_billed_to_the_second_and_told_to_a_receiver_that_was_down(
    installation, api, clock, logs, until, monkeypatch
):
    # The receiver refuses a delivery whose time is far from its own.
    monkeypatch.setattr("standardwebhooks.webhooks.datetime", type("Same", (datetime,), {"now": lambda tz: clock.now}))
    for plan in ("small", "large"):
        limits = {"maxReplicas": 2, "memberFields": [MemberField.REPLICAS]}
        api.make("plans", name=plan, spec=deployment(replicas=1), dataStores=["etcd"], **limits)
    api.make("projects", name="shop", quota={"replicas": 1})
    member, first_day = api.with_key("member", "shop"), clock.now.date()
    command, receiver = Planeyard(str(api.base_url), member.token), subscribed(api, "portal")
    subscribed(api, "dead")

    def working(call, *arguments):
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(call, *arguments)
            until(result.done, "the command ends")
        return result.result()

    with receiver.listening():
        tenant = member.create("shop", plan="small")
        installation.reaches(tenant, "PodsStarting")
        clock.move(seconds=7)
        assert "create: PodsStarting" in command.failure(
            7, "operations", "wait", tenant["operation"]["id"], "--timeout=0"
        )
        working(command, "operations", "wait", tenant["operation"]["id"])
        assert installation.kubectl_with(working(command, "tenants", "kubeconfig", "shop")).works("get", "nodes")
        clock.move(seconds=1000)
        until(lambda: "credential.created" in {event["type"] for event in receiver.events}, "it has been told")

    beside = installation.beside(tenant)
    for count, cause in ((2, "may have 1 in all"), (3, "must be from 0 to 2")):
        beside("scale", "tcp/shop", f"--replicas={count}")
        refusals = partial(beside, "get", "events", "--field-selector=reason=ScaleRefused")
        until(lambda words=cause, read=refusals: words in read(), "it is put back")
    assert working(command.json, "tenants", "sleep", "shop")["status"]["phase"] == "Sleeping"
    clock.move(seconds=200)
    assert working(command.json, "tenants", "update", "shop", "--plan", "large")["plan"] == "large"
    clock.move(seconds=30)
    waking = member.act(tenant, "wake")
    clock.move(seconds=5)
    api.succeed(waking)
    clock.move(seconds=40000)
    assert api.get("/webhooks/portal").json()["failingSince"]

    with receiver.listening():
        working(command, "tenants", "delete", "shop")
        clock.move(seconds=60000)
        log = {event["id"]: event for event in api.events(tenantId=tenant["id"])}
        until(lambda: log.keys() <= {event["id"] for event in receiver.events}, "it has every event")
    assert {event["id"]: event for event in receiver.events if event["id"] in log} == log
    assert api.get("/webhooks/dead/deliveries?state=succeeded").json()["items"] == []

    usage = command.json("usage", f"--start={first_day}", f"--end={first_day + timedelta(days=20)}")["items"]
    columns = ("plan", "readySeconds", "asleepSeconds", "unavailableSeconds", "deleted")
    assert [[item[key] for key in columns] for item in usage] == [
        ["small", 1000, 200, 7, True],
        ["large", 40000, 30, 5, True],
    ]
    told = [(event["type"], event["data"].get("kind"), bool(event["actor"])) for event in log.values()]
    succeeded = [kind for what, kind, _ in told if what == "operation.succeeded"]
    assert succeeded == ["create", "sleep", "update", "wake", "delete"]
    assert (told[0], told[-1]) == (("tenant.created", None, True), ("tenant.deleted", None, False))
    assert "token=private" not in repr(logs)
