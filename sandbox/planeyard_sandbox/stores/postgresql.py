"""This server is separate from Planeyard's own. Its connection limit is the default, and its admin is no superuser."""

import shutil

import psycopg
from psycopg.sql import SQL, Literal

from planeyard_core.models.base import Document
from planeyard_sandbox.layout import NOBODY
from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.supervisor.process import Program

ADMIN = "keeper"

_TLS_FILES = {"cert": "server.crt", "key": "server.key", "ca": "ca.crt"}
_SETUP = f"""
    CREATE ROLE {ADMIN} LOGIN CREATEDB CREATEROLE PASSWORD {{}};
    REVOKE CONNECT ON DATABASE postgres, template1 FROM PUBLIC;
    GRANT CONNECT ON DATABASE postgres TO {ADMIN}
"""


class Postgresql(Store):
    name = "postgresql"
    port = 5433

    def start(self, progress: Progress) -> None:
        self.write_files(
            {"password": self.password, "hba.conf": f"host all all {self.sandbox.state.block} scram-sha-256\n"}
        )
        if not (self.folder / "data").exists():
            shutil.rmtree(self.folder / "new", ignore_errors=True)
            flags = [f"--pgdata={self.home}/new", "--username=postgres", f"--pwfile={self.home}/password"]
            argv = ["initdb", *flags, "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
            self.control.run(Program(f"{self.daemon}-init", argv, self.env, user=NOBODY, once=True))
            (self.folder / "new").rename(self.folder / "data")
        if not self.control.runs(self.daemon):
            # Its process id may be from a namespace that is gone, and mean another process in this one.
            (self.folder / "data/postmaster.pid").unlink(missing_ok=True)
        settings = {
            "port": self.port,
            "listen_addresses": self.host,
            "unix_socket_directories": "",
            "hba_file": f"{self.home}/hba.conf",
            "max_connections": 100,
            "dynamic_shared_memory_type": "mmap",
            "ssl": "on",
            **{f"ssl_{kind}_file": f"{self.home}/{file}" for kind, file in _TLS_FILES.items()},
        }
        argv = ["postgres", "-D", f"{self.home}/data", *(f"--{name}={value}" for name, value in settings.items())]
        self.control.start(Program(self.daemon, argv, self.env, user=NOBODY))
        self.control.wait_until(self.daemon, self._ensure_admin)

    def spec(self) -> Document:
        return self.login_spec("PostgreSQL", ADMIN)

    def superuser(self, database: str = "postgres") -> psycopg.Connection:
        server = f"host={self.host} port={self.port} user=postgres connect_timeout=3"
        return psycopg.connect(server, dbname=database, password=self.password, autocommit=True)

    def _ensure_admin(self) -> bool:
        try:
            with self.superuser() as connection:
                if not connection.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [ADMIN]).fetchone():
                    connection.execute(SQL(_SETUP).format(Literal(self.password)))
        except psycopg.OperationalError:
            return False
        return True
