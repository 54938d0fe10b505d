import sys

import click

# Other libraries load these if they are installed: rich to color tracebacks, and aiohttp for NATS over WebSockets.
_UNUSED_LIBRARIES = ("rich", "aiohttp")


@click.group("serve")
def app() -> None:
    """Run one of Planeyard's processes, set up by PLANEYARD_* variables."""
    # Python treats a module that is None as not installed. This saves each process several MiB.
    sys.modules.update(dict.fromkeys(_UNUSED_LIBRARIES))  # type: ignore[arg-type]


@app.command()
def api() -> None:
    """Serve REST and gRPC."""
    from planeyard_api.server import serve
    from planeyard_core.settings import ApiSettings

    serve(ApiSettings.load())


@app.command()
def worker() -> None:
    """Make passes over tenants."""
    _save_memory()
    from planeyard_core.settings import WorkerSettings
    from planeyard_worker.process import serve

    serve(WorkerSettings.load())


@app.command()
def dispatcher() -> None:
    """Watch the cluster, and hand due tenants to the workers."""
    _save_memory()
    from planeyard_core.settings import DispatcherSettings
    from planeyard_worker.runtime.dispatcher.process import serve

    serve(DispatcherSettings.load())


def _save_memory() -> None:
    from planeyard_core.models.base import build_models_on_first_use

    build_models_on_first_use()
