import ssl
from datetime import timedelta
from email.utils import format_datetime
from ipaddress import ip_network

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.models.requests import WriteOptions
from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.projects.schemas import ProjectCreate
from planeyard_core.services import Services
from planeyard_core.webhooks.deliveries import wake_webhooks
from planeyard_core.webhooks.schemas import MAX_WEBHOOKS, DeliveryQuery, WebhookCreate, WebhookPatch
from planeyard_worker.controllers.webhook import sending
from tests.support.clients.receiver import Receiver
from tests.support.servers.worker import worker_without_cluster
from tests.support.waiting import until

LOOPBACK, NOW = [ip_network("127.0.0.0/8"), ip_network("::1/128")], WriteOptions()


class Hook:
    def __init__(self, store, receiver):
        self.store, self.receiver, self.services = store, receiver, Services(store.database, store.vault, LOOPBACK)
        request = WebhookCreate.parse({"name": "portal", "url": receiver.url, "eventTypes": ["project.*"]})
        made = self.services.webhooks.create(store.admin, request, NOW)
        self.id, receiver.secret = made.id, made.secret

    def tell(self, *names):
        for name in names:
            self.services.projects.create(self.store.admin, ProjectCreate(name=name), NOW)

    def change(self, **fields):
        self.services.webhooks.update(self.store.admin, "portal", [WebhookPatch.parse(fields)], NOW)

    def run(self, allowed=LOOPBACK):
        """The deliveries after one run."""
        wake_webhooks(self.store.database)
        with self.store.database.transaction() as session:
            work.mark_due(session, [self.id])
        with worker_without_cluster(self.store, webhook_allowed_cidrs=allowed) as runner:
            runner.reconcile(self.id)
        return self.services.webhooks.deliveries(self.store.admin, "portal", DeliveryQuery()).items

    def names(self):
        return [event["data"]["name"] for event in self.receiver.events]


@pytest.fixture
def hook(store):
    return Hook(store, Receiver())


def test_an_event_that_is_refused_backs_off_holds_up_no_other_fails_and_is_redelivered(store, hook):
    hook.receiver.status_for = lambda event: 500 if event["data"]["name"] == "bad" else 200
    hook.tell("bad", "good")

    with hook.receiver.listening():
        hook.run()
        store.sql("UPDATE deliveries SET failures = 9, next_attempt_at = now() WHERE state = 'pending'")
        bad, good = hook.run()
        assert (hook.names(), good.state, [attempt.status for attempt in bad.attempts][-2:]) == (
            ["good"],
            "succeeded",
            [500, 500],
        )
        assert 512 <= (bad.next_attempt_at - bad.attempts[-1].at).total_seconds() < 540
        aged = "requested_at = now() - interval '3 days', next_attempt_at = now()"
        store.sql(f"UPDATE deliveries SET {aged} WHERE state = 'pending'")
        assert hook.run()[0].state == "failed"
        assert hook.services.webhooks.get(store.admin, "portal").failing_since

        hook.receiver.status_for = lambda _: 200
        hook.services.webhooks.redeliver(store.admin, "portal", bad.id, NOW)
        assert (hook.run()[0].state, hook.names()) == ("succeeded", ["good", "bad"])
    assert hook.receiver.requests[-1][1]["webhook-id"] == str(bad.event_id)
    assert hook.services.webhooks.get(store.admin, "portal").failing_since is None


def test_a_new_url_is_not_failing_for_what_the_old_one_has_answered(store, hook):
    def failing_since():
        return hook.services.webhooks.get(store.admin, "portal").failing_since

    def replace_url_and_fail(_):
        hook.change(url=f"{hook.receiver.url}/new", paused=True)
        return 500

    hook.receiver.status_for = lambda _: 500
    hook.tell("first")
    with hook.receiver.listening():
        hook.run()
        hook.change(eventTypes=["project.created"])
        assert failing_since()

        hook.receiver.status_for = replace_url_and_fail
        hook.tell("second")
        hook.run()

    assert failing_since() is None


def test_a_redirect_is_not_followed(hook):
    hook.receiver.status_for = lambda _: 307
    hook.tell("moved")

    with hook.receiver.listening():
        (delivery,) = hook.run()

    assert (len(hook.receiver.requests), delivery.state) == (len(delivery.attempts), "pending")
    assert "Redirects are not followed" in delivery.attempts[0].error


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_loopback_gets_nothing_under_any_name_unless_it_is_allowed(store, hook, host):
    hook.change(url=hook.receiver.url.replace("127.0.0.1", host))
    hook.tell("inside")

    with hook.receiver.listening():
        (refused,) = hook.run(allowed=[])

    assert "PLANEYARD_WEBHOOK_ALLOWED_CIDRS" in refused.attempts[0].error
    assert hook.receiver.requests == []


def test_a_paused_webhook_keeps_its_place_and_an_old_secret_signs_for_a_day(store, hook):
    hook.change(paused=True)
    hook.tell("waiting")
    old, hook.receiver.secret = hook.receiver.secret, hook.services.webhooks.rotate(store.admin, "portal", NOW).secret

    with hook.receiver.listening():
        assert hook.run() == []
        hook.change(paused=False)
        hook.run()
        store.sql("UPDATE webhooks SET old_secret_until = old_secret_until - interval '24h'")
        hook.tell("later")
        hook.run()

    assert hook.names() == ["waiting", "later"]
    Webhook(old).verify(*hook.receiver.requests[0])
    with pytest.raises(WebhookVerificationError):
        Webhook(old).verify(*hook.receiver.requests[1])
    stored = repr([store.sql(f"SELECT * FROM {table}") for table in ("events", "deliveries")])
    assert "token=private" not in stored
    assert old not in repr(store.sql("SELECT * FROM webhooks"))


def test_a_receiver_that_is_down_costs_one_attempt_a_run_and_one_that_hangs_is_cut_off(store, hook, monkeypatch):
    hook.tell("first", "second")

    first, second = hook.run()
    assert ([attempt.error for attempt in first.attempts], second.attempts) == (["No connection could be made."], [])
    store.sql("UPDATE deliveries SET next_attempt_at = next_attempt_at - interval '1h' WHERE failures = 1")
    monkeypatch.setattr(sending, "DEADLINE_SECONDS", 0.3)
    with hook.receiver.hanging():
        first, second = hook.run()

    assert "did not answer" in second.attempts[0].error
    assert all(retry.at > second.attempts[0].at for retry in first.attempts[1:])


def test_tls_is_checked_against_the_name_in_the_url(store, tmp_path, monkeypatch):
    ca = new_ca("receivers", utc_now())
    pair, tls = (
        issue(ca, Subject("localhost", server_names=("localhost",)), utc_now()),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
    )
    (tmp_path / "pair.pem").write_text(pair.certificate + pair.private_key)
    tls.load_cert_chain(tmp_path / "pair.pem")
    hook = Hook(store, Receiver(tls))
    monkeypatch.setattr(sending, "_trust", lambda: ssl.create_default_context(cadata=ca.certificate))
    hook.tell("sealed")

    with hook.receiver.listening():
        for host in ("127.0.0.1", "localhost"):
            hook.change(url=f"https://{host}:{hook.receiver.port}/")
            store.sql("UPDATE deliveries SET next_attempt_at = now()")
            (delivery,) = hook.run()

    assert [attempt.error for attempt in delivery.attempts] == ["The receiver's certificate is not trusted.", None]
    assert hook.receiver.requests[0][1]["host"] == f"localhost:{hook.receiver.port}"


def test_bad_urls_and_too_many_webhooks_are_refused(store):
    def create(name, url):
        return store.services.webhooks.create(store.admin, WebhookCreate.parse({"name": name, "url": url}), NOW)

    for url in (
        "http://127.0.0.1/",
        "http://a.localhost.",
        "http://[::1]",
        "ftp://a.test",
        "http://u:p@a.test",
        "http://a.test:0",
        "http://[:]/",
    ):
        with pytest.raises(InvalidError, match=r"^url: "):
            create("bad", url)
    for number in range(MAX_WEBHOOKS):
        create(f"hook-{number}", "https://a.example.test")
    with pytest.raises(WrongStateError, match="Delete one first"):
        create("another", "https://a.example.test")


@pytest.mark.parametrize("as_date", [False, True])
def test_nothing_is_sent_for_as_long_as_the_receiver_asks(store, hook, as_date):
    later = utc_now() + timedelta(minutes=10)
    hook.receiver.status_for = lambda _: 503
    hook.receiver.headers = {"Retry-After": format_datetime(later, usegmt=True) if as_date else "600"}
    hook.tell("first", "second")

    with hook.receiver.listening():
        hook.run()
        store.sql("UPDATE deliveries SET next_attempt_at = now()")
        hook.run()
        assert len(hook.receiver.requests) == 1
        ((due_at,),) = store.sql("SELECT due_at FROM work WHERE kind = 'webhook'")
        assert abs(due_at - later) < timedelta(minutes=1)

        store.sql("UPDATE webhooks SET quiet_until = now()")
        hook.receiver.status_for = lambda _: 200
        assert [delivery.state for delivery in hook.run()] == ["succeeded"] * 2


def test_an_overloaded_receiver_gets_one_attempt_a_run_and_one_that_is_gone_is_paused(store, hook):
    hook.receiver.status_for = lambda _: 429
    hook.tell("first", "second")

    with hook.receiver.listening():
        assert [len(delivery.attempts) for delivery in hook.run()] == [1, 0]
        hook.receiver.status_for = lambda _: 410
        assert [delivery.state for delivery in hook.run()] == ["pending"] * 2
        hook.run()

    assert (len(hook.receiver.requests), hook.services.webhooks.get(store.admin, "portal").paused) == (2, True)


def test_a_slow_receiver_has_the_standards_time_and_the_lease_is_renewed_meanwhile(store, hook):
    def lease():
        return store.sql("SELECT lease_until FROM work WHERE kind = 'webhook'")

    def answer_after_a_renewal(_):
        first = lease()
        until(lambda: lease() != first, "the lease is renewed", seconds=10)
        return 200

    hook.receiver.status_for = answer_after_a_renewal
    hook.tell("first")

    with hook.receiver.listening():
        assert [delivery.state for delivery in hook.run()] == ["succeeded"]
    assert 15 <= sending.DEADLINE_SECONDS <= 30
