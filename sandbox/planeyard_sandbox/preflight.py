"""Finds out at once, before anything is downloaded, whether this machine can run a sandbox.

The Makefile runs this before anything is installed, so it uses the standard library alone.
"""

import os
import platform
import shutil
import sys

from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.shell import SYSTEM_PATH, attempt

_ALTERNATIVES = """
Other ways to run Planeyard:
  - as root on x86-64 Linux: `sudo make up`, or `sudo planeyard up`;
  - the same inside a Linux virtual machine;
  - without the sandbox or root, against your own PostgreSQL, Redis, etcd and Kubernetes cluster:
    `planeyard serve api`, `worker` and `dispatcher` (docs/operating/running.md)."""


def require_root() -> None:
    if platform.system() != "Linux" or platform.machine() != "x86_64":
        raise SandboxError(f"The sandbox runs on x86-64 Linux only.{_ALTERNATIVES}")
    if os.geteuid() != 0:
        raise SandboxError(f"The sandbox needs root, because it runs a real kubelet.{_ALTERNATIVES}")


def require_capable_machine() -> None:
    require_root()
    if missing := [name for name in ("unshare", "nsenter", "mount") if not shutil.which(name, path=SYSTEM_PATH)]:
        raise SandboxError(f"The sandbox needs util-linux; missing: {', '.join(missing)}.{_ALTERNATIVES}")
    namespaces = ("--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--mount-proc")
    trial = attempt("unshare", *namespaces, "true", env={"PATH": SYSTEM_PATH})
    if trial.returncode:
        raise SandboxError(
            "The sandbox needs namespaces of its own, and this machine denies them, as containers usually do "
            f"({trial.stderr.strip()}).{_ALTERNATIVES}"
        )


if __name__ == "__main__":
    try:
        require_capable_machine()
    except SandboxError as error:
        sys.exit(f"error: {error}")
