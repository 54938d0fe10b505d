"""One customer's life, as a provider's portal sees it."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from planeyard_core.models.member_fields import MemberField
from tests.support.command import Planeyard
from tests.support.receiver import Receiver
from tests.support.specs import deployment
from tests.support.waiting import until

# Recent, since the dispatcher removes old history whenever it tidies.
FIRST_DAY = datetime.now(UTC).date() - timedelta(days=30)
# Spans get their times from a clock that stands still until the test moves it.
CLOCK = f"""
    CREATE TABLE test_clock AS SELECT '{FIRST_DAY} 00:00Z'::timestamptz AS now;
    CREATE FUNCTION by_test_clock() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF TG_OP = 'INSERT' THEN NEW.started_at = (SELECT now FROM test_clock);
        ELSE NEW.ended_at = (SELECT now FROM test_clock); END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER by_test_clock BEFORE INSERT OR UPDATE ON usage_spans FOR EACH ROW EXECUTE FUNCTION by_test_clock()
"""


@pytest.fixture
def let_pass(installation):
    with psycopg.connect(installation.sandbox.database_url()) as connection:
        connection.execute(CLOCK)
    yield lambda seconds: installation.sql("UPDATE test_clock SET now = now + make_interval(secs => %s)", seconds)
    installation.sql("DROP FUNCTION by_test_clock CASCADE")
    installation.sql("DROP TABLE test_clock")


@contextmanager
def subscribed(api, name):
    receiver = Receiver()
    receiver.secret = api.make("webhooks", name=name, url=receiver.url)["secret"]
    try:
        yield receiver
    finally:
        api.delete(f"/webhooks/{name}")


def test_a_scripted_life_is_billed_to_the_second_and_told_to_a_receiver_that_was_down(
    installation, api, new_name, let_pass
):
    name, small, large = new_name(), new_name("small"), new_name("large")
    for plan in (small, large):
        api.make(
            "plans",
            name=plan,
            spec=deployment(replicas=1),
            maxReplicas=2,
            memberFields=[MemberField.REPLICAS],
            dataStores=["etcd"],
        )
    api.make("projects", name=name, quota={"replicas": 1})
    member = api.with_key("member", name)
    tenants = Planeyard(installation.sandbox.url, member.token)

    with subscribed(api, "dead") as dead, dead.hanging(), subscribed(api, "portal") as receiver:
        with receiver.listening():
            tenant = member.create(name, plan=small)
            let_pass(7)
            stages = tenants.attempt("operations", "wait", tenant["operation"]["id"]).stderr
            inside = installation.kubectl_with(tenants("tenants", "kubeconfig", name))
            assert ("create: PodsStarting" in stages, inside.works("get", "nodes")) == (True, True)
            let_pass(1000)
            until(lambda: "credential.created" in {event["type"] for event in receiver.events}, "it has been told")

        beside = installation.beside(tenant)
        for count, cause in ((2, "may have 1 in all"), (3, "must be from 0 to 2")):
            beside("scale", f"tcp/{name}", f"--replicas={count}")
            until(
                lambda words=cause: words in beside("get", "events", "--field-selector=reason=ScaleRefused"),
                "it is put back",
            )
        assert tenants.json("tenants", "sleep", name)["status"]["phase"] == "Sleeping"
        let_pass(200)
        assert tenants.json("tenants", "update", name, "--plan", large)["plan"] == large
        let_pass(30)
        waking = member.act(tenant, "wake")
        let_pass(5)
        member.succeed(waking)
        let_pass(40000)
        assert api.get("/webhooks/portal").json()["failingSince"]

        with receiver.listening():
            tenants("tenants", "delete", name)
            let_pass(600000)
            log = {event["id"]: event for event in api.events(tenantId=tenant["id"])}
            until(lambda: log.keys() <= {event["id"] for event in receiver.events}, "it has every event")
        assert {event["id"]: event for event in receiver.events if event["id"] in log} == log
        assert api.get("/webhooks/dead/deliveries?state=succeeded").json()["items"] == []

    usage = tenants.json("usage", f"--start={FIRST_DAY}", f"--end={FIRST_DAY + timedelta(days=20)}")["items"]
    assert [
        [item[key] for key in ("plan", "readySeconds", "asleepSeconds", "unavailableSeconds", "deleted")]
        for item in usage
    ] == [
        [small, 1000, 200, 7, True],
        [large, 40000, 30, 5, True],
    ]
    told = [(event["type"], event["data"].get("kind"), bool(event["actor"])) for event in log.values()]
    assert [kind for what, kind, _ in told if what == "operation.succeeded"] == [
        "create",
        "sleep",
        "update",
        "wake",
        "delete",
    ]
    assert (told[0], told[-1]) == (("tenant.created", None, True), ("tenant.deleted", None, False))
    assert "token=private" not in installation.sandbox.log_file("worker").read_text()
