import shlex
import sys
from pathlib import Path
from typing import Literal

import click

app = click.Group("sandbox", help="More things to do with a running sandbox.")


_name_option = click.option(
    "--name", envvar="PLANEYARD_SANDBOX", default="default", help="Which sandbox. Several can run side by side."
)


@click.command()
@_name_option
def up(name: str) -> None:
    """Start a whole installation on this machine, in the background. Needs root."""
    from planeyard_cli.progress import step
    from planeyard_sandbox import lifecycle
    from planeyard_sandbox.layout import Sandbox

    sandbox = Sandbox.named(name)
    lifecycle.up(sandbox, step)
    click.echo(
        f"\nPlaneyard is up.\n"
        f"  Dashboard  {sandbox.url}/dashboard (sign in with PLANEYARD_TOKEN from `{_command('env', name)}`)\n"
        f"  REST       {sandbox.url} (docs at {sandbox.url}/docs)\n"
        f"  gRPC       {sandbox.grpc_address}\n"
        f"  Logs       {sandbox.log_file('api').parent}\n"
        f'  Load its address, key and kubectl into a shell with: eval "$({_command("env", name)})"\n'
    )


@click.command()
@_name_option
@click.option("--wipe", help="Also erase its tenants and all their data.", is_flag=True)
def down(name: str, wipe: bool) -> None:
    """Stop the sandbox, keeping its state unless --wipe is given."""
    from planeyard_sandbox import lifecycle
    from planeyard_sandbox.layout import Sandbox

    if not lifecycle.down(Sandbox.named(name), wipe=wipe):
        click.echo(f"There is no sandbox named '{name}'.")
    elif wipe:
        click.echo("The sandbox is erased.")
    else:
        click.echo(f"The sandbox is stopped. `{_command('up', name)}` brings it back as it was.")


@click.command()
@_name_option
def env(name: str) -> None:
    """Print `export` lines for the sandbox's API, key and management cluster."""
    from planeyard_sandbox import lifecycle
    from planeyard_sandbox.layout import Sandbox
    from planeyard_sandbox.programs.cache import Programs

    for variable, value in lifecycle.environment(Sandbox.named(name)).items():
        click.echo(f"export {variable}={shlex.quote(value)}")
    click.echo(f'export PATH={shlex.quote(str(Programs.locate().clients))}:"$PATH"')


@app.command()
@_name_option
def demo(name: str) -> None:
    """Create the tenant `demo` through the API, and show it answering kubectl."""
    from planeyard_cli.demo import run_demo
    from planeyard_sandbox.layout import Sandbox

    kubeconfig = run_demo(Sandbox.named(name))
    click.echo(
        f"Try next:\n"
        f'  eval "$({_command("env", name)})"\n'
        f"  kubectl --kubeconfig {shlex.quote(str(kubeconfig))} get all --all-namespaces  # inside the tenant\n"
        f"  kubectl get tcp,pods --all-namespaces  # on the management cluster\n"
        f"""  curl -H "Authorization: Bearer $PLANEYARD_TOKEN" $PLANEYARD_URL/tenants -d '{{"name": "acme"}}'\n"""
        f"  {_command('sandbox add-node demo', name)}\n"
        f"  {_command('down', name)}"
    )


@app.command()
@click.argument("store", type=click.Choice(["postgresql", "mysql", "nats", "sqlite", "etcd36"]))
@_name_option
def add_datastore(store: Literal["postgresql", "mysql", "nats", "sqlite", "etcd36"], name: str) -> None:
    """Start a real server, and register it as a datastore of that name. The first use compiles for some minutes."""
    from planeyard_cli.progress import step
    from planeyard_sandbox import lifecycle
    from planeyard_sandbox.layout import Sandbox

    lifecycle.add_datastore(Sandbox.named(name), store, step)
    click.echo(f'''The datastore is ready. Put a tenant on it with: "spec": {{"dataStore": "{store}"}}''')


@app.command()
@click.argument("version")
@_name_option
def add_version(version: str, name: str) -> None:
    """Offer a release of Kubernetes, such as v1.37.3. The first use compiles it for some minutes."""
    from planeyard_cli.progress import step
    from planeyard_sandbox import lifecycle, versions
    from planeyard_sandbox.layout import Sandbox

    sandbox = Sandbox.named(name)
    lifecycle.environment(sandbox)
    offered = versions.add_version(sandbox, version, step)
    click.echo(f"{offered} is on offer. Give it to a tenant with: --set spec.kubernetes.version={offered}")


@app.command()
@_name_option
def add_gateway(name: str) -> None:
    """Start Traefik, and give every new tenant a hostname on its one address and port."""
    from planeyard_cli.progress import step
    from planeyard_sandbox import gateway, lifecycle
    from planeyard_sandbox.layout import GATEWAY_DOMAIN, Sandbox

    lifecycle.add_gateway(Sandbox.named(name), step)
    click.echo(f"The gateway is ready. Each new tenant is at https://<id>.{GATEWAY_DOMAIN}:{gateway.PORT}")


@app.command()
@click.argument("cluster")
@click.option("--region", help="The region to register it with.")
@_name_option
def add_cluster(cluster: str, region: str | None, name: str) -> None:
    """Boot a further management cluster with a node of its own, and register it under this name."""
    from planeyard_cli.progress import step
    from planeyard_sandbox import clusters, lifecycle
    from planeyard_sandbox.layout import Sandbox

    sandbox = Sandbox.named(name)
    lifecycle.environment(sandbox)
    place = clusters.add_cluster(sandbox, cluster, region, step)
    click.echo(f"The cluster {cluster} is ready. Look at it with: kubectl --kubeconfig {place.kubeconfig} get pods -A")


@app.command()
@click.argument("cluster")
@_name_option
def remove_cluster(cluster: str, name: str) -> None:
    """End a cluster that was added, with all that runs on it, and erase its disk."""
    from planeyard_sandbox import clusters, lifecycle
    from planeyard_sandbox.layout import Sandbox

    sandbox = Sandbox.named(name)
    lifecycle.environment(sandbox)
    clusters.remove_cluster(sandbox, cluster)
    click.echo(f"The machine is gone. Drain it if it had tenants, and then run: planeyard clusters delete {cluster}")


@app.command()
@click.argument("tenant")
@click.option("--isolated", help="Nothing can dial in, as behind NAT.", is_flag=True)
@click.option("--no-cni", help="It gets Ready only once its tenant runs a CNI on it.", is_flag=True)
@_name_option
def add_node(tenant: str, isolated: bool, no_cni: bool, name: str) -> None:
    """Boot a worker node, and join it to the tenant of this name or id. The first use compiles for some minutes."""
    from planeyard_cli.progress import step
    from planeyard_sandbox import lifecycle
    from planeyard_sandbox.layout import Sandbox
    from planeyard_sandbox.workers import adding

    sandbox = Sandbox.named(name)
    lifecycle.environment(sandbox)
    worker = adding.add_node(sandbox, tenant, step, isolated=isolated, has_own_cni=not no_cni)
    click.echo(f"The node {worker.name} is Ready. Its logs are in {sandbox.folder / worker.name / 'logs'}")


@app.command()
@click.argument("node")
@_name_option
def remove_node(node: str, name: str) -> None:
    """End a worker node and its pods, and erase its disk."""
    from planeyard_sandbox import lifecycle
    from planeyard_sandbox.layout import Sandbox
    from planeyard_sandbox.workers import adding

    sandbox = Sandbox.named(name)
    lifecycle.environment(sandbox)
    adding.remove_node(sandbox, node)
    click.echo(f"The machine is gone. Make its tenant forget it with: kubectl delete node {node}")


def _command(verb: str, name: str) -> str:
    """Spells the command with the path that the user ran, since the program may not be on the PATH."""
    program = Path(sys.argv[0])
    if program.is_absolute() and program.is_relative_to(Path.cwd()):
        program = program.relative_to(Path.cwd())
    return f"{shlex.quote(str(program))} {verb}" + ("" if name == "default" else f" --name {name}")
