"""The pinned programs that tests use outside a sandbox. Each is installed into the sandbox's cache on first use.

As a script, this installs all that `make test` needs, so that no download or compiler competes with a test.
"""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from planeyard_core.spec.rules.common import version_numbers
from planeyard_sandbox.programs import go_programs
from planeyard_sandbox.programs.cache import CONDA_PINS, KUBERNETES_VERSION, Programs
from planeyard_sandbox.programs.go_programs import GoProgram, built

MINOR = version_numbers(KUBERNETES_VERSION)[1]

_POSTGRESQL = ("postgresql", CONDA_PINS["postgresql"])
_PACKAGES = {
    **dict.fromkeys(("initdb", "postgres", "pg_dump", "psql"), _POSTGRESQL),
    "redis-server": ("redis-server", CONDA_PINS["redis-server"]),
    "buf": ("buf", "1.66.0"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "minio": ("minio-server", "2025.01.20.14.49.07"),
}
_OASDIFF = GoProgram("oasdiff", "github.com/oasdiff/oasdiff", "v1.39.0", optimised=False)


def programs() -> Programs:
    if os.geteuid() != 0:
        os.environ.setdefault("PLANEYARD_SANDBOX_CACHE", str(Path.home() / ".cache/planeyard"))
    return Programs.locate()


def tool(name: str) -> Path:
    if name == _OASDIFF.name:
        return built(programs(), _OASDIFF, _announce)
    return programs().tool(*_PACKAGES[name]) / name


@contextmanager
def _announce(title: str) -> Iterator[None]:
    print(title, flush=True)
    yield


def install_all() -> None:
    programs().install(_announce)
    for name in (*_PACKAGES, _OASDIFF.name):
        tool(name)
    # Alone, a build leaves a core idle while it downloads, compiles C or links. These two lists have different
    # compiler flags, so neither repeats the other's work.
    stores = (go_programs.KINE, go_programs.NATS_SERVER, go_programs.ETCD_36)
    addons = vars(go_programs.addon_programs(MINOR)).values()
    with ThreadPoolExecutor() as pool:
        list(pool.map(_build_in_turn, (stores, addons)))


def _build_in_turn(wanted: Iterable[GoProgram]) -> None:
    for program in wanted:
        built(programs(), program, _announce)


if __name__ == "__main__":
    install_all()
