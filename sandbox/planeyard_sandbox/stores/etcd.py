from planeyard_core.models.base import Document
from planeyard_sandbox.daemons import tenant_etcd
from planeyard_sandbox.node.pki import pair_of
from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.programs.go_programs import ETCD_36, built
from planeyard_sandbox.shell import attempt
from planeyard_sandbox.stores.base import Store, inline_pair
from planeyard_sandbox.supervisor.process import Program


class Etcd(Store):
    """Every sandbox has this datastore."""

    name = "etcd"
    port = 2379
    uses_kine = False

    @property
    def daemon(self) -> str:
        return "tenant-etcd"

    def start(self, progress: Progress) -> None:
        self.control.start(Program(self.daemon, self._command(progress), self.env))
        self.control.wait_until(self.daemon, self._ensure_logins)

    def spec(self) -> Document:
        ca, root = (inline_pair(pair_of(self.sandbox, name)) for name in ("etcd-ca", "etcd-root"))
        tls = {"certificateAuthority": ca, "clientCertificate": root}
        return {"driver": "etcd", "endpoints": [f"{self.host}:{self.port}"], "tlsConfig": tls}

    def etcdctl(self) -> list[str]:
        pki = self.sandbox.node_folder / "pki"
        login = [f"--cacert={pki}/etcd-ca.crt", f"--cert={pki}/etcd-root.crt", f"--key={pki}/etcd-root.key"]
        return [self.programs["etcdctl"], f"--endpoints=https://{self.host}:{self.port}", *login]

    def _command(self, progress: Progress) -> list[str]:
        return tenant_etcd(self.sandbox, self.daemon, self.port, self.port + 1)

    def _ensure_logins(self) -> bool:
        # etcdctl would wait out its whole timeout on a closed port.
        if not self.listens():
            return False
        for step in ("user add root --no-password", "role add root", "user grant-role root root"):
            attempt(*self.etcdctl(), *step.split(), env=self.env)
        return attempt(*self.etcdctl(), "auth", "enable", env=self.env).returncode == 0


class Etcd36(Etcd):
    name = "etcd36"
    port = 2479

    @property
    def daemon(self) -> str:
        return f"store-{self.name}"

    def _command(self, progress: Progress) -> list[str]:
        return [str(built(self.programs, ETCD_36, progress)), *super()._command(progress)[1:]]
