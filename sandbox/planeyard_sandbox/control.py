"""Launches a sandbox's supervisor and gives it orders."""

import fcntl
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from planeyard_sandbox.cgroups import plan_cgroups, remove_cgroups
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.shell import SYSTEM_PATH, eventually
from planeyard_sandbox.supervisor import CGROUPS_FILE, Program, control_address

PYTHON = [sys.executable, "-P", "-m"]

_START_SECONDS = 120


class Control:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        # Locked for exactly as long as the sandbox runs, which is what makes the id in it safe to signal.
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
                [*namespaces, *PYTHON, "planeyard_sandbox.supervisor", str(self._sandbox.folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env={"PATH": SYSTEM_PATH},
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
            )
            pid_file.write(str(process.pid))
        eventually(lambda: self._answers() or process.poll() is not None, 30)
        # It is meant to outlive us; this only keeps Popen from warning about that.
        process.returncode = process.returncode or 0
        if not self._answers():
            raise self._failure("supervisor", "did not start")

    def shut_down(self) -> None:
        if self.is_running():
            with suppress(SandboxError):
                self._order({"do": "exit"})
            if not eventually(lambda: not self.is_running(), 20):
                os.kill(int(self._pid_file.read_text()), signal.SIGKILL)
            if not eventually(lambda: not self.is_running(), 20):
                raise SandboxError(f"The supervisor, process {self._pid_file.read_text()}, does not end.")
        self._remove_cgroups()

    def start(self, program: Program) -> None:
        """Does nothing if it runs already."""
        self._order({"do": "start", "name": program.name, "program": asdict(program)})

    def run(self, program: Program) -> None:
        self.start(program)
        self.wait_until(program.name, lambda: self._status(program.name)["exitCode"] == 0)

    def runs(self, name: str) -> bool:
        return bool(self._status(name)["running"])

    def import_images(self, folder: Path, env: dict[str, str]) -> None:
        imported = self._sandbox.node_folder / f"imported-{folder.name}"
        if not imported.exists():
            archives = sorted(folder.glob("*.tar"))
            script = " && ".join(f"ctr --namespace k8s.io images import {shlex.quote(str(path))}" for path in archives)
            # ctr waits for containerd's socket by itself.
            self.run(Program("import-images", ["sh", "-c", script], env, once=True))
            imported.touch()

    def send(self, name: str, number: signal.Signals) -> None:
        self._order({"do": "signal", "name": name, "signal": number, "stop": False})

    def stop(self, name: str, number: signal.Signals = signal.SIGTERM, grace_seconds: float = 15) -> None:
        """It stays stopped until it is started again."""
        for sent in (number, signal.SIGKILL):
            self._order({"do": "signal", "name": name, "signal": sent, "stop": True})
            if eventually(lambda: not self._status(name)["running"], grace_seconds):
                return

    def wait_until(self, name: str, ready: Callable[[], object]) -> None:
        """Gives up early if the program fails, with the end of its log."""

        def ready_or_failed() -> bool:
            if ready():
                return True
            status = self._status(name)
            if status["exitCode"] and not status["running"]:
                raise self._failure(name, f"exited with code {status['exitCode']}")
            return False

        try:
            if not eventually(ready_or_failed, _START_SECONDS):
                raise self._failure(name, f"was not ready after {_START_SECONDS} s")
        except _SilentError:
            raise self._failure(name, "took the sandbox down") from None

    def _status(self, name: str) -> dict[str, Any]:
        status: dict[str, Any] = self._order({"do": "status"}).get(name, {"running": False, "exitCode": None})
        return status

    def _answers(self) -> bool:
        try:
            self._order({"do": "status"})
        except _SilentError:
            return False
        return True

    def _order(self, order: dict[str, Any]) -> dict[str, Any]:
        try:
            with (
                socket.socket(socket.AF_UNIX) as connection,
                control_address(self._sandbox.folder) as address,
            ):
                connection.settimeout(30)
                connection.connect(address)
                connection.sendall(json.dumps(order).encode() + b"\n")
                with connection.makefile() as stream:
                    answer: dict[str, Any] = json.loads(stream.readline())
        except (OSError, ValueError):
            raise _SilentError("The sandbox's supervisor does not answer. Run `planeyard down`.") from None
        return answer

    def _failure(self, name: str, what: str) -> SandboxError:
        log = self._sandbox.log_file(name)
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-15:]) if log.exists() else ""
        return SandboxError(f"{name} {what}. The end of {log}:\n{tail}")

    def _remove_cgroups(self) -> None:
        if self._cgroups_file.exists():
            folders = [Path(path) for path in json.loads(self._cgroups_file.read_text())]
            if not remove_cgroups(folders):
                raise SandboxError(f"Processes of the sandbox are still ending in {folders[0]}. Try again.")
            self._cgroups_file.unlink()


class _SilentError(SandboxError):
    pass
