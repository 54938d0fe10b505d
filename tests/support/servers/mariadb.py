"""A real MariaDB, from the distribution's packages, for the tests of the MySQL driver."""

from planeyard_sandbox.layout import NOBODY
from planeyard_sandbox.programs import distribution
from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.stores.mysql import ADMIN, Mysql
from planeyard_sandbox.supervisor.process import Program

_PINS = {"mariadb-server-core": "1:10.11*", "mariadb-server": "1:10.11*"}


class Mariadb(Mysql):
    name = "mariadb"
    port = 3307

    def start(self, progress: Progress) -> None:
        root = self.programs.cached(
            "mariadb", _PINS, lambda folder: distribution.unpack_with_apt(folder / "root", _PINS)
        )
        root /= "root"
        env = self.env | {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in root.glob("**/lib/*-linux-gnu"))}
        setup = f"GRANT ALL ON *.* TO {ADMIN} IDENTIFIED BY '{self.password}' WITH GRANT OPTION;\n"
        self.write_files({"setup.sql": setup})
        shared = ["--no-defaults", f"--basedir={root}/usr", f"--datadir={self.home}/data", "--skip-name-resolve"]
        if not (self.folder / "data").exists():
            argv = [f"{root}/usr/bin/mariadb-install-db", *shared, "--skip-test-db"]
            self.control.run(Program(f"{self.daemon}-init", argv, env, user=NOBODY, once=True))
        paths = {"socket": "socket", "init-file": "setup.sql", "ssl-cert": "server.crt", "ssl-key": "server.key"}
        argv = [f"{root}/usr/sbin/mariadbd", *shared, f"--bind-address={self.host}", f"--port={self.port}"]
        argv += [f"--{flag}={self.home / file}" for flag, file in paths.items()]
        self.control.start(Program(self.daemon, argv, env, user=NOBODY))
        self.control.wait_until(self.daemon, self._accepts_logins)
