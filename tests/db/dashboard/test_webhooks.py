import ssl
from ipaddress import ip_network
from uuid import UUID

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_worker.controllers.webhook import sending
from tests.db.dashboard.screens import part
from tests.support.clients.dashboard import Dashboard, Screen
from tests.support.clients.receiver import Receiver
from tests.support.clients.rest import Rest
from tests.support.servers.processes import api_process
from tests.support.servers.worker import worker_without_cluster


def test_a_webhook_is_made_paused_given_a_new_secret_and_deleted(api, admin, name):
    assert "not a public address" in admin.send_form("/webhooks/new", name=name, url="http://127.0.0.1/").errors["url"]
    made = admin.send_form("/webhooks/new", name=name, url="https://a.example.test", eventTypes="tenant.*")
    path = f"/webhooks/{api.get(f'/webhooks/{name}').json()['id']}"
    admin.send_form(f"{path}/edit", paused="on", eventTypes="")
    renewed = admin.send_form(f"{path}/rotate")

    assert len({screen.main.find(id="secret")[0].text for screen in (made, renewed)}) == 2
    assert (api.get(path).json()["paused"], api.get(path).json()["eventTypes"]) == (True, [])
    admin.send_form(f"{path}/delete", confirm=name)
    assert api.get(path).status_code == 404


def test_a_secret_is_not_shown_again_when_its_page_is_reloaded(api, admin, name):
    made = api.make("webhooks", name=f"{name}-old", url="https://a.example.test")
    for path, typed in (
        ("/webhooks/new", {"name": name, "url": "https://a.example.test"}),
        (f"/webhooks/{made['id']}/rotate", {}),
    ):
        form = admin.see(path)
        secret, cursor = part(admin.send_form(form, typed), "secret"), api.newest_cursor()

        reloaded = admin.send_form(form, typed)

        assert secret.startswith("whsec_")
        assert ("whsec_" in reloaded.response.text, "done already" in reloaded.text) == (False, True)
        assert api.events(cursor=cursor) == []


def test_an_https_receiver_gets_events_and_each_delivery_names_its_tenant_event_and_attempts(
    store, tmp_path, monkeypatch
):
    def deliver():
        store.sql("UPDATE deliveries SET next_attempt_at = now() WHERE state = 'pending'")
        with store.database.transaction() as session:
            work.mark_due(session, [webhook_id])
        with worker_without_cluster(
            store, webhook_allowed_cidrs=[ip_network("127.0.0.0/8"), ip_network("::1/128")]
        ) as runner:
            runner.reconcile(webhook_id)

    ca, tls = new_ca("receivers", utc_now()), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    pair = issue(ca, Subject("localhost", server_names=("localhost",)), utc_now())
    (tmp_path / "pair.pem").write_text(pair.certificate + pair.private_key)
    tls.load_cert_chain(tmp_path / "pair.pem")
    monkeypatch.setattr(sending, "_trust", lambda: ssl.create_default_context(cadata=ca.certificate))
    receiver = Receiver(tls)
    with api_process(store, tmp_path, PLANEYARD_WEBHOOK_ALLOWED_CIDRS="127.0.0.0/8") as server, receiver.listening():
        admin, api = Dashboard(server.url, server.token), Rest(server.url, server.token)
        made = admin.send_form(
            "/webhooks/new", name="portal", url=f"https://localhost:{receiver.port}/", eventTypes="tenant.created"
        )
        receiver.secret, webhook_id = part(made, "secret"), UUID(api.get("/webhooks/portal").json()["id"])
        api.create("shop", project="other")
        api.newest_cursor()
        for status in (503, 204):
            receiver.status_for = lambda _, status=status: status
            deliver()

        page = admin.see(f"/webhooks/{webhook_id}")
        (row,) = page.main.find("tbody")[0].find("tr")
        again = Screen(admin.post(page.url.join(row.find("form")[0].attributes["action"]), data={"csrf": admin.csrf}))

    (event,) = receiver.events
    said = " ".join(row.text.split())
    assert said.startswith("other / shop · Tenant created")
    assert f"tenant.created {event['id']} Succeeded" in said
    assert said.index("Answered 204") < said.index("503")
    assert (part(page, "total"), again.notice) == ("1 delivery", "The event tenant.created will be sent again.")


def test_a_new_url_is_not_failing_yet(server, api, admin, name):
    webhook = api.make("webhooks", name=name, url="https://a.example.test")
    server.store.sql("UPDATE webhooks SET failing_since = now() WHERE name = :name", name=name)
    assert "began to fail" in admin.see(f"/webhooks/{webhook['id']}").text

    assert "began to fail" not in admin.send_form(f"/webhooks/{webhook['id']}/edit", url="https://b.example.test").text
