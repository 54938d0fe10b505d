"""This MySQL server takes no connection without TLS."""

import shutil

import pymysql

from planeyard_core.models.base import Document
from planeyard_sandbox.layout import NOBODY
from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.supervisor.process import Program

ADMIN = "keeper"

_VERSION = "9.6.0"


class Mysql(Store):
    name = "mysql"
    port = 3306

    def start(self, progress: Progress) -> None:
        with progress(f"Installing MySQL {_VERSION}"):
            mysqld = [str(self.programs.tool("mysql-server", _VERSION) / "mysqld"), "--no-defaults"]
        setup = f"CREATE USER IF NOT EXISTS {ADMIN} IDENTIFIED BY '{self.password}';\n"
        self.write_files({"setup.sql": setup + f"GRANT ALL ON *.* TO {ADMIN} WITH GRANT OPTION;\n"})
        if not (self.folder / "data").exists():
            shutil.rmtree(self.folder / "new", ignore_errors=True)
            argv = [*mysqld, "--initialize-insecure", f"--datadir={self.home}/new", f"--tmpdir={self.home}"]
            self.control.run(Program(f"{self.daemon}-init", argv, self.env, user=NOBODY, once=True))
            (self.folder / "new").rename(self.folder / "data")
        if not self.control.runs(self.daemon):
            # It holds a process id from a namespace that is gone.
            (self.folder / "socket.lock").unlink(missing_ok=True)
        paths = {"datadir": "data", "tmpdir": "", "socket": "socket", "init-file": "setup.sql"}
        paths |= {"ssl-ca": "ca.crt", "ssl-cert": "server.crt", "ssl-key": "server.key"}
        argv = [
            *mysqld,
            *(f"--{flag}={self.home / file}" for flag, file in paths.items()),
            *(f"--bind-address={self.host}", f"--port={self.port}", "--mysqlx=OFF", "--require-secure-transport=ON"),
            # Without --skip-name-resolve, each login waits seconds for a reverse lookup.
            *("--skip-name-resolve", "--skip-log-bin", "--performance-schema=OFF"),
        ]
        self.control.start(Program(self.daemon, argv, self.env, user=NOBODY))
        self.control.wait_until(self.daemon, self._accepts_logins)

    def spec(self) -> Document:
        return self.login_spec("MySQL", ADMIN)

    def _accepts_logins(self) -> bool:
        try:
            pymysql.connect(host=self.host, port=self.port, user=ADMIN, password=self.password, read_timeout=3).close()
        except pymysql.MySQLError:
            return False
        return True
