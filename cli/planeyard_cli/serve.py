import click

app = click.Group("serve", help="Run one of Planeyard's processes, set up by PLANEYARD_* variables.")


@app.command()
def api() -> None:
    """Serve REST and gRPC."""
    from planeyard_api.server import serve
    from planeyard_core.settings import ApiSettings

    serve(ApiSettings.load())


@app.command()
def worker() -> None:
    """Make passes over tenants."""
    from planeyard_core.settings import WorkerSettings
    from planeyard_worker.process import serve

    serve(WorkerSettings.load())


@app.command()
def dispatcher() -> None:
    """Watch the cluster, and hand due tenants to the workers."""
    from planeyard_core.settings import DispatcherSettings
    from planeyard_worker.runtime.dispatcher.process import serve

    serve(DispatcherSettings.load())
