import socket
import ssl
import subprocess
import sys

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from tests.support.clients.command import Planeyard
from tests.support.servers.processes import api_process
from tests.support.waiting import until

CA = new_ca("test", utc_now())


def write_pair(folder):
    pair = issue(CA, Subject("api", server_names=("127.0.0.1",)), utc_now())
    (folder / "crt").write_text(pair.certificate + CA.certificate)
    (folder / "key").write_text(pair.private_key)
    return ssl.PEM_cert_to_DER_cert(pair.certificate)


def settings(folder):
    return {"PLANEYARD_TLS_CERT_FILE": str(folder / "crt"), "PLANEYARD_TLS_KEY_FILE": str(folder / "key")}


def presented(address):
    context, (host, port) = ssl.create_default_context(cadata=CA.certificate), address.split(":")
    context.set_alpn_protocols(["h2"])
    with context.wrap_socket(socket.create_connection((host, port)), server_hostname=host) as connection:
        return connection.getpeercert(binary_form=True)


def test_both_protocols_serve_only_tls_and_follow_a_renewal(store, tmp_path):
    first = write_pair(tmp_path)
    with api_process(store, tmp_path, **settings(tmp_path)) as server:
        addresses = (server.url.removeprefix("https://"), server.grpc_address)
        assert "local" in Planeyard(server.url, server.token, SSL_CERT_FILE=str(tmp_path / "crt"))("clusters", "list")
        with pytest.raises(httpx.TransportError):
            httpx.get(f"http://{addresses[0]}/healthz", trust_env=False)

        (tmp_path / "key").write_text("half written")
        until(lambda: "the old one stays" in server.log.read_text(), "the broken key is noticed")
        assert list(map(presented, addresses)) == [first, first]
        second = write_pair(tmp_path)

        until(lambda: list(map(presented, addresses)) == [second, second], "the new certificate is served")
        credentials = grpc.ssl_channel_credentials(CA.certificate.encode())
        with grpc.secure_channel(server.grpc_address, credentials, [("grpc.enable_http_proxy", 0)]) as channel:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert answer.status == answer.SERVING


@pytest.mark.parametrize(("key", "cause"), [("", "must be given together"), ("crt", "its unencrypted key in PEM")])
def test_files_that_cannot_work_are_refused_at_the_start(store, tmp_path, key, cause):
    write_pair(tmp_path)
    env = store.environment | settings(tmp_path) | {"PLANEYARD_TLS_KEY_FILE": key and str(tmp_path / key)}

    result = subprocess.run(
        [sys.executable, "-m", "planeyard_cli", "serve", "api"], env=env, capture_output=True, text=True, timeout=120
    )

    assert (result.returncode, cause in result.stderr) == (1, True)
