import json

from planeyard_core.models.base import Document
from planeyard_sandbox.layout import NOBODY
from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.programs.go_programs import NATS_SERVER, built
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.supervisor.process import Program

_USER = "keeper"


class Nats(Store):
    name = "nats"
    port = 4222

    def start(self, progress: Progress) -> None:
        server = built(self.programs, NATS_SERVER, progress)
        config = {
            "listen": f"{self.host}:{self.port}",
            # Kubernetes takes objects of up to 1.5 MiB, and the default is 1.
            "max_payload": 4 * 1024 * 1024,
            "jetstream": {"store_dir": f"{self.home}/data"},
            "authorization": {"user": _USER, "password": self.password},
            "tls": {"cert_file": f"{self.home}/server.crt", "key_file": f"{self.home}/server.key"},
        }
        self.write_files({"nats.conf": json.dumps(config, indent=1)})
        self.control.start(Program(self.daemon, [str(server), "-c", f"{self.home}/nats.conf"], self.env, user=NOBODY))
        self.control.wait_until(self.daemon, self.listens)

    def spec(self) -> Document:
        return self.login_spec("NATS", _USER)
