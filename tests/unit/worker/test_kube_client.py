"""An API server can be a stranger's, so these tests put an ill-behaved TLS server on loopback in its place."""

import gc
import json
import os
import select
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.pki.kubeconfig import encode
from planeyard_core.platform.database import utc_now
from planeyard_worker.controllers.control_plane.inside.replicas import holds_on_every_replica
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.connect import management_client, tenant_client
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


def test_a_name_cannot_end_the_request_line(stranger):
    get(stranger, "/a b\r\nHost: other\r\n\r\nGET /c")

    assert stranger.seen == ["/a%20b%0D%0AHost:%20other%0D%0A%0D%0AGET%20/c"]


@pytest.mark.parametrize(("size", "cause"), [(1, "in time"), (400_000, "headers are over")])
def test_headers_that_never_end_are_bounded(stranger, monkeypatch, size, cause):
    def answer(handler):
        with suppress(OSError):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n")
            while not stranger.ended.wait(0.2):
                handler.wfile.write(b"More: %b\r\n" % (b"x" * size))

    monkeypatch.setattr(Handler, "do_GET", answer)

    with pytest.raises(UnreachableError, match=cause):
        get(stranger, "/")


def test_an_interim_answer_is_not_taken_for_the_answer(stranger, monkeypatch):
    answers = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n"
    monkeypatch.setattr(Handler, "do_GET", lambda handler: handler.wfile.write(answers))

    with pytest.raises(RefusedError, match="403"):
        get(stranger, "/")


def test_a_tenants_key_is_freed_with_its_client(stranger):
    def count_contexts():
        return sum(isinstance(one, ssl.SSLContext) for one in gc.get_objects())

    gc.disable()
    try:
        before = count_contexts()
        get(stranger, "/")
        assert count_contexts() == before
    finally:
        gc.enable()


def test_all_objects_are_created_through_a_server_that_takes_one_request_a_connection(stranger, monkeypatch):
    def create(handler):
        stranger.seen.append(json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))["metadata"]["name"])
        handler.wfile.write(b'HTTP/1.0 201 Created\r\nContent-Length: 16\r\n\r\n{"metadata": {}}')

    monkeypatch.setattr(Handler, "do_POST", create, raising=False)
    secrets = [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": "a"}} for name in "abc"]

    with tenant_client(f"https://127.0.0.1:{stranger.server_port}", "acme.svc", CA.certificate, LOGIN) as client:
        Applier(client).apply_all([(secret, None) for secret in secrets])

    assert set(stranger.seen) == {"a", "b", "c"}


def test_a_watch_event_may_arrive_in_any_pieces(stranger, monkeypatch):
    events = [{"type": "ADDED", "object": {"text": "x" * size}} for size in (1, 100_000, 1, 1)]

    def answer(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        stream = "".join(json.dumps(event) + "\n" for event in events).encode()
        for piece in (stream[:5], stream[5:70_000], stream[70_000:], b""):
            handler.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))

    monkeypatch.setattr(Handler, "do_GET", answer)

    with tenant_client(f"https://127.0.0.1:{stranger.server_port}", "acme.svc", CA.certificate, LOGIN) as client:
        assert list(client.watch(Kind("v1", "Pod", "pods"), "", "1", metadata_only=False)) == events


class Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.seen.append(self.path)
        with socket.create_connection(("127.0.0.1", self.server.leads_to)) as far, suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while (ready := select.select(other, [], [], 5)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)


def cluster_behind(tmp_path, **cluster):
    trust = {"certificate-authority-data": encode(CA.certificate), "tls-server-name": "acme.svc"}
    document = {
        "clusters": [{"name": "a", "cluster": trust | cluster}],
        "users": [{"name": "a", "user": {"token": "secret\n"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(document))
    return management_client(tmp_path / "kubeconfig")


def test_the_management_cluster_is_reached_with_its_kubeconfigs_proxy_path_and_token(stranger, tmp_path, monkeypatch):
    def answer(handler):
        stranger.seen.append((handler.path, handler.headers["Host"], handler.headers["Authorization"]))
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n{}")

    monkeypatch.setattr(Handler, "do_GET", answer)
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.seen, proxy.leads_to = [], stranger.server_port
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        route = {"server": "https://127.0.0.1:1/clusters/a", "proxy-url": f"http://127.0.0.1:{proxy.server_port}"}

        assert cluster_behind(tmp_path, **route).call("GET", "/version") == {}

    assert (proxy.seen, stranger.seen) == (["127.0.0.1:1"], [("/clusters/a/version", "127.0.0.1:1", "Bearer secret")])


@pytest.mark.parametrize(
    "wrong",
    [{"tls-server-name": "other.svc"}, {"certificate-authority-data": encode(new_ca("other", utc_now()).certificate)}],
)
def test_the_management_cluster_gets_no_token_before_its_certificate_is_checked(stranger, tmp_path, wrong):
    with pytest.raises(UnreachableError, match="TLS"):
        cluster_behind(tmp_path, server=f"https://127.0.0.1:{stranger.server_port}", **wrong).call("GET", "/")

    assert stranger.seen == []
