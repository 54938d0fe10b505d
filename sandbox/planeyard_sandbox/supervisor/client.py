"""Sends requests to a supervisor, over the socket in its folder."""

import json
import shlex
import signal
import socket
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.shell import eventually
from planeyard_sandbox.supervisor.process import Program, control_address

_START_SECONDS = 120


class SupervisorClient:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def start(self, program: Program) -> None:
        """Does nothing if it runs already."""
        self._request({"do": "start", "name": program.name, "program": asdict(program)})

    def run(self, program: Program) -> None:
        self.start(program)
        self.wait_until(program.name, lambda: self.exit_code(program.name) == 0)

    def runs(self, name: str) -> bool:
        return self.pid(name) is not None

    def pid(self, name: str) -> int | None:
        """Returns the id in the supervisor's PID namespace, or None if the program is not running."""
        pid: int | None = self._status(name)["pid"]
        return pid

    def exit_code(self, name: str) -> int | None:
        """Returns how the program last ended, or None if it has not ended since `start`."""
        code: int | None = self._status(name)["exitCode"]
        return code

    def import_images(self, folder: Path, env: dict[str, str]) -> None:
        imported = self._folder / f"imported-{folder.name}"
        if not imported.exists():
            archives = sorted(folder.glob("*.tar"))
            script = " && ".join(f"ctr --namespace k8s.io images import {shlex.quote(str(path))}" for path in archives)
            self._wait_for_containerd(env)
            self.run(Program(f"import-{folder.name}", ["sh", "-c", script], env, once=True))
            imported.touch()

    def _wait_for_containerd(self, env: dict[str, str]) -> None:
        """ctr waits only while the socket is missing, and fails on one that nothing listens on yet."""
        probe = Program("containerd-probe", ["ctr", "version"], env, once=True)

        def answers() -> bool:
            self.start(probe)
            eventually(lambda: not self.runs(probe.name), _START_SECONDS)
            return self.exit_code(probe.name) == 0

        if not eventually(answers, _START_SECONDS):
            raise self.failure("containerd", f"was not ready after {_START_SECONDS} s")

    def send(self, name: str, number: signal.Signals) -> None:
        self._request({"do": "signal", "name": name, "signal": number, "stop": False})

    def stop(self, name: str, number: signal.Signals = signal.SIGTERM, grace_seconds: float = 15) -> None:
        """It stays stopped until it is started again."""
        for sent in (number, signal.SIGKILL):
            self._request({"do": "signal", "name": name, "signal": sent, "stop": True})
            if eventually(lambda: not self.runs(name), grace_seconds):
                return

    def wait_until(self, name: str, ready: Callable[[], object]) -> None:
        """Gives up early if the program fails, with the end of its log."""

        def ready_or_failed() -> bool:
            if ready():
                return True
            status = self._status(name)
            if status["exitCode"] and not status["pid"]:
                raise self.failure(name, f"exited with code {status['exitCode']}")
            return False

        try:
            if not eventually(ready_or_failed, _START_SECONDS):
                raise self.failure(name, f"was not ready after {_START_SECONDS} s")
        except _NoAnswerError:
            raise self.failure(name, "took the sandbox down") from None

    def _status(self, name: str) -> dict[str, Any]:
        status: dict[str, Any] = self._request({"do": "status"}).get(name, {"pid": None, "exitCode": None})
        return status

    def answers(self) -> bool:
        try:
            self._request({"do": "status"})
        except _NoAnswerError:
            return False
        return True

    def _request(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            with (
                socket.socket(socket.AF_UNIX) as connection,
                control_address(self._folder) as address,
            ):
                connection.settimeout(30)
                connection.connect(address)
                connection.sendall(json.dumps(request).encode() + b"\n")
                with connection.makefile() as stream:
                    answer: dict[str, Any] = json.loads(stream.readline())
        except (OSError, ValueError):
            raise _NoAnswerError("The sandbox's supervisor does not answer. Run `planeyard down`.") from None
        return answer

    def failure(self, name: str, what: str) -> SandboxError:
        log = self._folder / "logs" / f"{name}.log"
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-15:]) if log.exists() else ""
        return SandboxError(f"{name} {what}. The end of {log}:\n{tail}")


class _NoAnswerError(SandboxError):
    pass
