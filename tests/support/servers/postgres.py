"""A bare PostgreSQL server on loopback, which needs no root."""

import os
import secrets
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import psycopg

from planeyard_sandbox.layout import NOBODY
from tests.support.servers.ports import reserve_port
from tests.support.tools import tool
from tests.support.waiting import until

Rows = list[tuple[Any, ...]]


def run_sql(url: str, statement: str, *parameters: object) -> Rows:
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.password = secrets.token_hex()
        self._folder, self._port = folder, reserve_port()
        # PostgreSQL refuses to run as root.
        self._user = NOBODY if os.geteuid() == 0 else os.geteuid()
        os.chown(folder, self._user, -1)
        (folder / "password").write_text(self.password)
        flags = ("--username=planeyard", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale")
        assert self._launch("initdb", "--no-sync", *flags).wait() == 0, (folder / "log").read_text()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://planeyard:{self.password}@127.0.0.1:{self._port}/{database}"

    def sql(self, statement: str, *parameters: object) -> Rows:
        return run_sql(self.url(), statement, *parameters)

    @contextmanager
    def database(self, template: str = "template0") -> Iterator[str]:
        """The name of a new one, which is dropped afterwards."""
        name = f"test_{uuid4().hex}"
        self.replace(name, template)
        try:
            yield name
        finally:
            self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def replace(self, name: str, template: str) -> None:
        self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")

    def rename(self, name: str, new_name: str) -> None:
        """Whoever is connected is thrown out, and nobody can connect again, as befits a template."""
        self.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        self.sql("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = %s", name)
        self.sql(f"ALTER DATABASE {name} RENAME TO {new_name}")

    def start(self) -> None:
        place = (f"--port={self._port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories=")
        # Only a database with a standing clock has the schema `clock`.
        settings = ("--fsync=off", "--max_connections=200", "--search_path=public,clock,pg_catalog")
        self._process = self._launch("postgres", *place, *settings)

        def answers() -> bool:
            assert self._process.poll() is None, (self._folder / "log").read_text()
            with suppress(psycopg.OperationalError):
                return bool(self.sql("SELECT 1"))
            return False

        until(answers, "PostgreSQL answers", period=0.05)

    def stop(self) -> None:
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def _launch(self, program: str, *flags: str) -> subprocess.Popen[bytes]:
        with (self._folder / "log").open("a") as log:
            command = [str(tool(program)), "-D", "data", *flags]
            return subprocess.Popen(command, cwd=self._folder, env={}, user=self._user, stdout=log, stderr=log)


@contextmanager
def running_postgres() -> Iterator[Postgres]:
    # Not under pytest's own folder, which is closed to other users.
    with tempfile.TemporaryDirectory(prefix="planeyard-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
