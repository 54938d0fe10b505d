"""This is process 1 of a sandbox. It starts what it is told to, restarts what crashes, and reaps every orphan.

When it ends, the kernel ends everything in its namespace, pods included, and their mounts go with them.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from planeyard_sandbox.supervisor.cgroups import enter_cgroups

NODE = "node"
CGROUPS_FILE = "cgroups.json"

_RESTART_SECONDS = 1.0
_MAX_LOG_BYTES = 50 * 1024 * 1024


@dataclass(frozen=True)
class Program:
    name: str
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict, repr=False)
    on_node: bool = True
    user: int = 0
    once: bool = False


@dataclass
class _Job:
    program: Program
    process: subprocess.Popen[bytes] | None = None
    start_at: float | None = 0.0
    wanted: bool = True
    exit_code: int | None = None


@contextmanager
def control_address(folder: Path) -> Iterator[str]:
    """Names the socket through a file descriptor, because a socket's path may be only 107 bytes long."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/control.sock"
    finally:
        os.close(descriptor)


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._jobs: dict[str, _Job] = {}

    def serve(self) -> None:
        with socket.socket(socket.AF_UNIX) as listener:
            with control_address(self._folder) as address:
                Path(address).unlink(missing_ok=True)
                listener.bind(address)
            listener.listen()
            listener.settimeout(0.2)
            while True:
                self._reap()
                self._start_due()
                with suppress(OSError, ValueError), listener.accept()[0] as connection:
                    connection.settimeout(5)
                    with connection.makefile("rw") as stream:
                        stream.write(json.dumps(self._handle(json.loads(stream.readline()))) + "\n")

    def _handle(self, request: dict[str, Any]) -> dict[str, Any]:
        job = self._jobs.get(request.get("name", ""))
        if request["do"] == "exit":
            sys.exit(0)
        elif request["do"] == "start" and not (job and job.process):
            self._jobs[request["name"]] = _Job(Program(**request["program"]))
            self._start_due()
        elif request["do"] == "signal" and job:
            if request["stop"]:
                job.wanted, job.start_at = False, None
            if job.process:
                os.kill(job.process.pid, request["signal"])
        return {name: {"pid": j.process and j.process.pid, "exitCode": j.exit_code} for name, j in self._jobs.items()}

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                for name, job in self._jobs.items():
                    if job.process and job.process.pid == ended[0]:
                        job.exit_code = job.process.returncode = os.waitstatus_to_exitcode(ended[1])
                        job.process = None
                        if name == NODE:
                            sys.exit("The node's namespaces are gone; see node.log.")
                        if job.wanted and not job.program.once:
                            job.start_at = time.monotonic() + _RESTART_SECONDS

    def _start_due(self) -> None:
        for name, job in self._jobs.items():
            log_file = self._folder / "logs" / f"{name}.log"
            if job.start_at is not None and time.monotonic() >= job.start_at:
                job.start_at = None
                with log_file.open("ab") as log:
                    job.process = subprocess.Popen(
                        self._command(job.program), env=job.program.env, stdout=log, stderr=log, cwd="/"
                    )
            with suppress(OSError):
                if log_file.stat().st_size > _MAX_LOG_BYTES:
                    os.truncate(log_file, 0)

    def _command(self, program: Program) -> list[str]:
        node = self._jobs[NODE].process if program.on_node and NODE in self._jobs else None
        if node is None:
            return program.argv
        identity = [f"--setuid={program.user}", f"--setgid={program.user}"]
        return [
            "nsenter",
            f"--target={node.pid}",
            "--net",
            "--mount",
            "--uts",
            *identity,
            "--",
            *program.argv,
        ]


def main(folder: Path) -> None:
    # Process 1 gets only the signals that it handles.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    enter_cgroups([Path(path) for path in json.loads((folder / CGROUPS_FILE).read_text())])
    Supervisor(folder).serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
