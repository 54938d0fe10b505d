"""Carries out the commands `up`, `down`, `env`, `sandbox add-datastore` and `sandbox add-gateway`."""

import os
import shutil
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from planeyard_sandbox import routes
from planeyard_sandbox.clusters import boot_cluster
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.gateway import register_gateway, start_gateway
from planeyard_sandbox.layout import DEFAULT_NAME, Sandbox, State
from planeyard_sandbox.preflight import require_capable_machine, require_root
from planeyard_sandbox.programs.cache import Programs, Progress
from planeyard_sandbox.shell import locked
from planeyard_sandbox.startup import Startup
from planeyard_sandbox.stores import ADDABLE
from planeyard_sandbox.stores.adding import register, start_store
from planeyard_sandbox.supervisor.control import Control
from planeyard_sandbox.workers.adding import boot_nodes

_USUAL_PORTS = (8080, 9090)


@contextmanager
def starting(sandbox: Sandbox, progress: Progress) -> Iterator[Programs]:
    """Installs the programs, gives the sandbox its folder and addresses, and holds its lock."""
    require_capable_machine()
    # PostgreSQL's user has to read what is installed here, whatever root's umask is.
    os.umask(0o022)
    programs = Programs.locate()
    programs.install(progress)
    _create_folders(sandbox)
    with locked(sandbox.folder / "lock"):
        _assign_addresses(sandbox, programs["ip"])
        yield programs


def up(sandbox: Sandbox, progress: Progress, warm_pool: int = 1) -> None:
    """`warm_pool` is for the default plan of a new sandbox."""
    with starting(sandbox, progress) as programs:
        startup = Startup(sandbox, programs)
        for title, step in (
            (f"Creating the sandbox's network, {sandbox.state.block}", startup.namespaces),
            ("Starting PostgreSQL, Redis and the tenants' etcd", partial(startup.stores, warm_pool)),
            ("Starting the management cluster", startup.cluster),
        ):
            with progress(title):
                step()
        for name in sandbox.state.datastores:
            start_store(ADDABLE[name](sandbox, programs), progress)
        if sandbox.state.has_gateway:
            start_gateway(sandbox, programs, progress)
        for place in sandbox.each_cluster()[1:]:
            boot_cluster(place, programs, progress)
        with progress("Starting Planeyard"):
            startup.planeyard()
        boot_nodes(sandbox, progress)


def add_datastore(sandbox: Sandbox, name: str, progress: Progress) -> None:
    environment(sandbox)
    os.umask(0o022)
    store = ADDABLE[name](sandbox, Programs.locate())
    with locked(sandbox.folder / "lock"):
        start_store(store, progress)
        with progress(f"Registering the datastore {name}"):
            register(store)
        # The state is read again, since another command may have added a store meanwhile.
        state = sandbox.at(None).state
        sandbox.state.datastores = state.datastores = sorted({*state.datastores, name})
        sandbox.save(state)


def add_gateway(sandbox: Sandbox, progress: Progress) -> None:
    environment(sandbox)
    os.umask(0o022)
    with locked(sandbox.folder / "lock"):
        for place in sandbox.each_cluster():
            start_gateway(place, Programs.locate(), progress)
            register_gateway(place)
        state = sandbox.at(None).state
        sandbox.state.has_gateway = state.has_gateway = True
        sandbox.save(state)


def down(sandbox: Sandbox, *, wipe: bool) -> bool:
    """Returns False if there is no such sandbox."""
    require_root()
    if not sandbox.state_file.exists():
        return False
    with locked(sandbox.folder / "lock"):
        control, ip = Control(sandbox), Programs.locate()["ip"]
        # Only these are stopped one by one. The other programs survive a power cut, and are simply killed.
        with suppress(SandboxError):
            for name in PLANEYARD_PROCESSES:
                control.stop(name, signal.SIGKILL if wipe else signal.SIGTERM)
            control.stop("postgres", signal.SIGINT)
        control.shut_down()
        routes.disconnect(ip, sandbox.addresses)
        if wipe:
            routes.release_block(ip, sandbox.state.block)
            shutil.rmtree(sandbox.folder)
            with suppress(OSError):
                sandbox.folder.parent.rmdir()
    return True


def environment(sandbox: Sandbox) -> dict[str, str]:
    if not (sandbox.state.token and Control(sandbox).is_running()):
        raise SandboxError(f"The sandbox '{sandbox.name}' is not running. Run `planeyard up`.")
    return {
        "PLANEYARD_URL": sandbox.url,
        "PLANEYARD_GRPC": sandbox.grpc_address,
        "PLANEYARD_TOKEN": sandbox.state.token,
        "KUBECONFIG": str(sandbox.kubeconfig),
    }


def free_port(preferred: int = 0) -> int:
    for port in (preferred, 0):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as listener:
            return int(listener.getsockname()[1])
    raise SandboxError("No port is free on 127.0.0.1.")


def _create_folders(sandbox: Sandbox) -> None:
    foreign_files = {path.name for path in sandbox.folder.glob("*")} - {"lock", "logs", "node"}
    if foreign_files and not sandbox.state_file.exists():
        # `down --wipe` would erase them.
        raise SandboxError(f"{sandbox.folder} holds files that are not a sandbox's. Choose another name.")
    sandbox.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("logs", "node"):
        (sandbox.folder / name).mkdir(exist_ok=True)


def _assign_addresses(sandbox: Sandbox, ip: str) -> None:
    if not sandbox.state_file.exists():
        # A stopped sandbox loses its route when the host restarts, but not its block.
        others = sandbox.folder.parent.glob(f"*/{sandbox.state_file.name}")
        reserved = [Sandbox(path.parent.name, path.parent).state.block for path in others]
        sandbox.save(State(block=routes.claim_block(ip, reserved)))
    state = sandbox.state
    routes.guard_block(ip, state.block)
    if not Control(sandbox).is_running():
        usual_http, usual_grpc = _USUAL_PORTS if sandbox.name == DEFAULT_NAME else (0, 0)
        state.http_port = free_port(state.http_port or usual_http)
        state.grpc_port = free_port(state.grpc_port or usual_grpc)
        sandbox.save(state)
