"""A tenant's API server is a stranger's, so these tests put an ill-behaved TLS server on loopback in its place."""

import json
import os
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from planeyard_worker.controllers.control_plane.inside.replicas import holds_on_every_replica
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import KubeError, RefusedError, UnreachableError
from planeyard_worker.kube.kinds import Kind
from tests.support.waiting import until

CA = new_ca("test", utc_now())
LOGIN = issue(CA, Subject("client"), utc_now())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        self.send_response({"/redirect": 302, "/refuse": 400}.get(self.path, 200))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        with suppress(OSError):
            while self.path == "/drip" and not self.server.ended.wait(0.2):
                self.wfile.write(b" ")
            bodies = {"/huge": b" " * 5 * 1024 * 1024, "/junk": b"<html>", "/refuse": b'{"message": "a\\u0000\\nb"}'}
            self.wfile.write(bodies.get(self.path, b"{}"))

    def log_message(self, *_):
        pass


@pytest.fixture
def stranger(tmp_path):
    pair = issue(CA, Subject("server", server_names=("acme.svc",)), utc_now())
    (tmp_path / "pem").write_text(pair.certificate + pair.private_key)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.seen, server.ended = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()


def get(stranger, path, name="acme.svc"):
    with tenant_client(f"https://127.0.0.1:{stranger.server_port}", name, CA.certificate, LOGIN) as client:
        return client.call("GET", path)


@pytest.mark.parametrize(("path", "cause"), [("/huge", "is over"), ("/drip", "in time"), ("/junk", "not a JSON")])
def test_an_answer_is_bounded_in_size_and_time(stranger, path, cause):
    with pytest.raises(UnreachableError, match=cause):
        get(stranger, path)


def test_many_answers_are_bounded_in_time_too(stranger):
    with tenant_client(f"https://127.0.0.1:{stranger.server_port}", "acme.svc", CA.certificate, LOGIN, 0.5) as client:
        assert client.call("GET", "/") == {}
        with pytest.raises(UnreachableError, match="too slow"):
            until(lambda: client.call("GET", "/"), "the budget is spent", seconds=30)


def test_one_replica_can_say_no_but_one_out_of_reach_holds_nobody_up(stranger):
    def has_a_binding(replica):
        return replica.call("GET", "/") != {}

    url = f"https://127.0.0.1:{stranger.server_port}"
    with socket.socket() as closed, tenant_client(url, "acme.svc", CA.certificate, LOGIN) as client:
        closed.bind(("127.0.0.1", 0))
        gone = f"https://127.0.0.1:{closed.getsockname()[1]}"

        assert not holds_on_every_replica(client, [url, gone], has_a_binding)
        assert holds_on_every_replica(client, [gone, gone], has_a_binding)


def test_a_connection_is_used_again_unless_it_was_left_half_read_or_closed(stranger, monkeypatch):
    ports = []

    def answer(handler):
        ports.append(handler.client_address[1])
        body = b"\nup 1\n" + b" " * 500_000 if handler.path == "/metrics" else b"{}"
        handler.send_response(200)
        handler.send_header("Content-Length", str(len(body)))
        handler.end_headers()
        with suppress(OSError):
            handler.wfile.write(body)
        if handler.path == "/last":
            handler.connection.shutdown(socket.SHUT_RDWR)
            stranger.ended.set()

    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")
    monkeypatch.setattr(Handler, "do_GET", answer)
    with tenant_client(f"https://127.0.0.1:{stranger.server_port}", "acme.svc", CA.certificate, LOGIN) as client:
        assert (client.call("GET", "/"), client.metric("up"), client.call("GET", "/last")) == ({}, 1, {})
        stranger.ended.wait()
        assert client.call("GET", "/") == {}

    assert (ports[0] == ports[1], len(set(ports))) == (True, 3)


def lists(stranger, *plurals):
    with tenant_client(f"https://127.0.0.1:{stranger.server_port}", "acme.svc", CA.certificate, LOGIN) as client:
        found = list(client.cached_metadata([Kind("v1", plural, plural) for plural in plurals], "a=b"))
        assert client.call("GET", "/api/v1/after")["items"] == [{"metadata": {"name": "after"}}]
    return [(item["kind"], item["metadata"]["name"]) for item in found]


@pytest.fixture
def lister(stranger, monkeypatch):
    def answer(handler):
        plural = handler.path.partition("?")[0].rpartition("/")[2]
        if plural in ("closing", "junk"):
            handler.wfile.write(b"junk" * (plural == "junk"))
            handler.close_connection = True
            return
        body = json.dumps({"items": [{"metadata": {"name": plural}}]}).encode()
        body += b" " * {"large": 3 * 2**20, "huge": 5 * 2**20}.get(plural, 0)
        handler.send_response(403 if plural == "refused" else 200)
        handler.send_header("Transfer-Encoding", "chunked")
        handler.end_headers()
        with suppress(OSError):
            while plural == "drip" and not stranger.ended.wait(0.2):
                handler.wfile.write(b"1\r\n \r\n")
            handler.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body))

    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")
    monkeypatch.setattr(Handler, "do_GET", answer)
    return stranger


def test_lists_that_are_sent_together_each_get_their_own_answer(lister):
    plurals = ("pods", "large", "large", "roles")

    assert lists(lister, *plurals) == [(plural, plural) for plural in plurals]


@pytest.mark.parametrize(
    ("plural", "cause"),
    [("huge", "is over"), ("drip", "in time"), ("closing", "broke"), ("junk", "not HTTP"), ("refused", "403")],
)
def test_lists_that_are_sent_together_are_bounded_and_fail_together(lister, plural, cause):
    with pytest.raises(KubeError, match=cause):
        lists(lister, "pods", plural, "roles")


def test_a_redirect_is_not_followed(stranger):
    with pytest.raises(RefusedError):
        get(stranger, "/redirect")

    assert stranger.seen == ["/redirect"]


def test_a_refusal_is_made_fit_to_store(stranger):
    with pytest.raises(RefusedError, match=r"^a  b$"):
        get(stranger, "/refuse")


def test_the_certificate_must_bear_the_service_name(stranger):
    with pytest.raises(UnreachableError, match="TLS"):
        get(stranger, "/", name="other.svc")


def test_proxy_variables_are_ignored_and_no_descriptor_leaks(stranger, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    assert [get(stranger, "/") for _ in range(30)] == [{}] * 30
    assert len(os.listdir("/proc/self/fd")) <= before + 3  # noqa: PTH208
