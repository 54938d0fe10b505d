import pytest
from kombu.exceptions import OperationalError

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from planeyard_worker.runtime.queue import create_celery
from tests.support.servers.ports import reserve_port
from tests.support.servers.processes import Process
from tests.support.tools import tool
from tests.support.waiting import until


def test_the_certificate_of_redis_and_its_name_are_checked(tmp_path):
    ca, port = new_ca("redis", utc_now()), reserve_port()
    pair = issue(ca, Subject("redis", server_names=("127.0.0.1",)), utc_now())
    for name, text in (("ca", ca.certificate), ("crt", pair.certificate), ("key", pair.private_key)):
        (tmp_path / name).write_text(text)
    tls = ["--tls-port", port, "--tls-cert-file", tmp_path / "crt", "--tls-key-file", tmp_path / "key"]
    command = [tool("redis-server"), "--bind", "127.0.0.1", "--port", 0, *tls, "--tls-auth-clients", "no", "--save", ""]
    server, trusting = Process(command, {}, tmp_path / "log"), f"?ssl_ca_certs={tmp_path}/ca"

    def ping(host, options=""):
        with create_celery(f"rediss://{host}:{port}/0{options}").connection_for_write() as connection:
            return connection.ensure_connection(max_retries=0).default_channel.client.ping()

    with server.running():
        until(lambda: "Ready to accept connections" in server.log.read_text(), "Redis listens")
        assert ping("127.0.0.1", trusting)
        for host, options in (("127.0.0.1", ""), ("localhost", trusting)):
            with pytest.raises(OperationalError, match="certificate verify failed"):
                ping(host, options)
