"""runc makes a cgroup for each container next to its own. Kept under one folder, they can all be removed."""

import os
from contextlib import suppress
from pathlib import Path

from planeyard_sandbox.shell import eventually

_ROOT = Path("/sys/fs/cgroup")


def plan_cgroups(label: str) -> list[Path]:
    # Version 2 lets no group have both processes and children, so there ours cannot go under the caller's.
    if (_ROOT / "cgroup.controllers").exists():
        return [_ROOT / label]
    folders = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, current = line.split(":", 2)
        parent = _ROOT / (controllers.removeprefix("name=") or "unified") / current.lstrip("/")
        if parent.is_dir():
            folders.append(parent / label)
    return folders


def enter_cgroups(folders: list[Path]) -> None:
    for top in folders:
        for folder in (top, top / "node"):
            folder.mkdir(exist_ok=True)
            # A version 1 cpuset starts empty, and takes no process until it is filled.
            for name in ("cpuset.cpus", "cpuset.mems") if (folder / "tasks").exists() else ():
                if (folder / name).exists():
                    (folder / name).write_text((folder.parent / name).read_text())
        (top / "node/cgroup.procs").write_text(str(os.getpid()))


def remove_cgroups(folders: list[Path]) -> bool:
    def removed() -> bool:
        for top in folders:
            for folder, _, _ in os.walk(top, topdown=False):
                with suppress(OSError):
                    Path(folder).rmdir()
        return not any(top.exists() for top in folders)

    return eventually(removed, 20)
