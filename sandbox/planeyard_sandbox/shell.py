"""These helpers run programs, wait for conditions, and lock and write files."""

import fcntl
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from planeyard_sandbox.errors import SandboxError

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def attempt(
    *argv: object, stdin: str = "", env: Mapping[str, str] | None = None, seconds: float = 60
) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in argv]
    try:
        return subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 124, "", f"no result after {seconds} s")


def run(*argv: object, stdin: str = "", env: Mapping[str, str] | None = None, seconds: float = 60) -> str:
    result = attempt(*argv, stdin=stdin, env=env, seconds=seconds)
    if result.returncode:
        raise SandboxError(f"`{' '.join(result.args)}` failed: {(result.stderr or result.stdout).strip()[-2000:]}")
    return result.stdout


def eventually(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def write_private(path: Path, text: str) -> None:
    """Writes the file atomically, and lets only its owner read it."""
    draft = path.with_name(f"{path.name}.new")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)
