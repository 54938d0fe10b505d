"""Boots a machine inside the sandbox: namespaces with a supervisor of their own, on the first node's network."""

import shutil
import signal
from collections.abc import Iterable

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Addresses, Sandbox
from planeyard_sandbox.shell import eventually
from planeyard_sandbox.supervisor.client import SupervisorClient
from planeyard_sandbox.supervisor.control import PYTHON, Control
from planeyard_sandbox.supervisor.process import Program


class Guest:
    def __init__(self, sandbox: Sandbox, name: str, address: str, env: dict[str, str]) -> None:
        self.folder = sandbox.folder / name
        self.inside = SupervisorClient(self.folder)
        self._sandbox, self._name, self._address, self._env = sandbox, name, address, env
        self._outside = Control(sandbox)

    @property
    def runs(self) -> bool:
        return self._outside.runs(self._name)

    def boot(self) -> None:
        (self.folder / "logs").mkdir(parents=True, exist_ok=True)
        namespaces = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--mount-proc", "--fork"]
        init = [*PYTHON, "planeyard_sandbox.supervisor.guest_init", str(self._sandbox.folder), self._name]
        self._outside.start(Program(self._name, [*namespaces, "--kill-child", *init], self._env, False, once=True))
        self._outside.wait_until(self._name, self.inside.answers)
        link = f"guest{self._address.rpartition('.')[2]}"
        plug = [
            # The link of an earlier machine at this address may still exist, since the kernel removes it lazily.
            f"(ip link delete {link} 2>/dev/null || true)",
            f"ip link add {link} type veth peer name eth0 netns {self._outside.pid(self._name)}",
            f"ip link set {link} master nodes up",
            f"ip neighbour flush to {self._address}",
        ]
        self._outside.run(Program(f"{self._name}-link", ["sh", "-c", " && ".join(plug)], self._env, once=True))
        router = Addresses(self._sandbox.state.block).node
        self.run_inside(
            [
                "ip link set lo up",
                f"ip address add {self._address}/24 dev eth0",
                "ip link set eth0 up",
                f"ip route add default via {router}",
            ]
        )

    def run_inside(self, commands: Iterable[str]) -> None:
        self.inside.run(Program("network", ["sh", "-c", " && ".join(commands)], self._env, once=True))

    def power_off(self) -> None:
        self._outside.stop(self._name, signal.SIGKILL)

    def remove(self) -> None:
        self.power_off()

        def erased() -> bool:
            # Its processes end a moment after the one that we have killed.
            shutil.rmtree(self.folder, ignore_errors=True)
            return not self.folder.exists()

        if not eventually(erased, 30):
            raise SandboxError(f"{self.folder} cannot be erased.")
