"""Launches a sandbox's supervisor, and ends it."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.shell import SYSTEM_PATH, eventually
from planeyard_sandbox.supervisor.cgroups import plan_cgroups, remove_cgroups
from planeyard_sandbox.supervisor.client import SupervisorClient
from planeyard_sandbox.supervisor.process import CGROUPS_FILE

PYTHON = [sys.executable, "-P", "-m"]


class Control(SupervisorClient):
    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox.folder)
        self._sandbox = sandbox
        # This file is locked for exactly as long as the sandbox runs, which makes the id in it safe to signal.
        self._pid_file = sandbox.folder / "supervisor.pid"
        self._cgroups_file = sandbox.folder / CGROUPS_FILE

    def is_running(self) -> bool:
        try:
            with self._pid_file.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def launch(self) -> None:
        self._remove_cgroups()
        cgroups = plan_cgroups(self._sandbox.addresses.host_link)
        self._cgroups_file.write_text(json.dumps([str(folder) for folder in cgroups]))
        namespaces = ["unshare", "--pid", "--ipc", "--mount-proc", "--fork", "--kill-child"]
        with self._pid_file.open("w") as pid_file, self._sandbox.log_file("supervisor").open("ab") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [*namespaces, *PYTHON, "planeyard_sandbox.supervisor.process", str(self._sandbox.folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={"PATH": SYSTEM_PATH},
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
            )
            pid_file.write(str(process.pid))
        eventually(lambda: self.answers() or process.poll() is not None, 30)
        # It is meant to outlive us; this only keeps Popen from warning about that.
        process.returncode = process.returncode or 0
        if not self.answers():
            raise self.failure("supervisor", "did not start")

    def shut_down(self) -> None:
        if self.is_running():
            with suppress(SandboxError):
                self._request({"do": "exit"})
            if not eventually(lambda: not self.is_running(), 20):
                os.kill(int(self._pid_file.read_text()), signal.SIGKILL)
            if not eventually(lambda: not self.is_running(), 20):
                raise SandboxError(f"The supervisor, process {self._pid_file.read_text()}, does not end.")
        self._remove_cgroups()

    def _remove_cgroups(self) -> None:
        if self._cgroups_file.exists():
            folders = [Path(path) for path in json.loads(self._cgroups_file.read_text())]
            if not remove_cgroups(folders):
                raise SandboxError(f"Processes of the sandbox are still ending in {folders[0]}. Try again.")
            self._cgroups_file.unlink()


def cluster_control(sandbox: Sandbox) -> SupervisorClient:
    """Returns the supervisor that runs the programs of the sandbox's management cluster."""
    return SupervisorClient(sandbox.node_folder) if sandbox.cluster else Control(sandbox)


def import_everywhere(sandbox: Sandbox, images: Path, env: dict[str, str]) -> None:
    for place in sandbox.each_cluster():
        if (control := cluster_control(place)).answers():
            control.import_images(images, env)
