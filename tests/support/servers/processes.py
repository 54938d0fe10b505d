"""Programs that belong to the test that starts them, so that it may signal them."""

import signal
import ssl
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.clients.rest import NO_TLS
from tests.support.servers.database import Store
from tests.support.servers.ports import reserve_port
from tests.support.waiting import until


class Process:
    def __init__(self, command: Sequence[object], env: Mapping[str, str], log: Path) -> None:
        self.log = log
        self._command, self._env = [str(word) for word in command], env

    def start(self) -> None:
        with self.log.open("a") as output:
            self._popen = subprocess.Popen(self._command, env=self._env, stdout=output, stderr=output)

    def send(self, number: signal.Signals) -> None:
        self._popen.send_signal(number)

    def runs(self) -> bool:
        return self._popen.poll() is None

    def stop(self, number: signal.Signals = signal.SIGKILL) -> None:
        self.send(number)
        self._popen.wait()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.stop()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        yield
        self.start()


def planeyard_process(name: str, env: Mapping[str, str], folder: Path) -> Process:
    return Process([sys.executable, "-m", "planeyard_cli", "serve", name], env, folder / f"{name}.log")


def errors_in(*logs: Path) -> list[str]:
    """Celery logs an error of its own for each outage of Redis, which is no fault of Planeyard's."""
    lines = (line for log in logs for line in log.read_text().splitlines())
    return [line for line in lines if '"level": "error"' in line and '"logger": "celery' not in line]


@dataclass
class Server:
    store: Store
    url: str
    grpc_address: str
    token: str
    log: Path


@contextmanager
def api_process(store: Store, folder: Path, **settings: str) -> Iterator[Server]:
    http_port, grpc_port = reserve_port(), reserve_port()
    ports = {"PLANEYARD_HTTP_PORT": str(http_port), "PLANEYARD_GRPC_PORT": str(grpc_port)}
    ca = settings.get("PLANEYARD_TLS_CERT_FILE")
    tls = ssl.create_default_context(cafile=ca) if ca else NO_TLS
    url = f"{'https' if ca else 'http'}://127.0.0.1:{http_port}"
    process = planeyard_process("api", store.environment | ports | {"PLANEYARD_SPARE_KEYS": "0"} | settings, folder)

    def answers() -> bool:
        assert process.runs(), process.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/readyz", verify=tls, trust_env=False).is_success
        return False

    with process.running():
        until(answers, "the API answers", period=0.05)
        yield Server(store, url, f"127.0.0.1:{grpc_port}", store.key, process.log)
        process.stop(signal.SIGTERM)
    assert errors_in(process.log) == []
