import click

from planeyard_cli.client.commands.tenants import lifecycle
from planeyard_cli.client.lookup import TenantRef, tenant_argument
from planeyard_cli.client.options import OutputOptions, output_options
from planeyard_cli.client.output import dump, escaped, print_stderr, show_all, warn
from planeyard_cli.client.rest import call, items_of

_AUDIT_COLUMNS = {
    "TIME": "time",
    "CREDENTIAL": "request.credentialName",
    "KEY": "request.keyName",
    "VERB": "request.verb",
    "RESOURCE": "request.resource",
    "NAMESPACE": "request.namespace",
    "NAME": "request.name",
    "CODE": "request.code",
    "USER": "request.user",
    "AS": "request.impersonated",
}
_NODE_COLUMNS = {
    "NAME": "name",
    "READY": "ready",
    "CORDONED": "cordoned",
    "VERSION": "version",
    "ADDRESSES": "addresses",
    "MESSAGE": "message",
}


@click.command("logs")
@tenant_argument
@click.option(
    "--component",
    "-c",
    default="kube-apiserver",
    help="Or kube-controller-manager, kube-scheduler or audit. An admin can name any container.",
)
@click.option("--since", type=int, metavar="SECONDS", help="Only what is newer.")
@click.option("--tail", type=int, default=200, help="The most lines, up to 2000.")
@click.option("--search", metavar="WORDS", help="Only lines that have each of them.")
@output_options
def command(
    ref: TenantRef, component: str, since: int | None, tail: int, search: str | None, options: OutputOptions
) -> None:
    """Print the end of a tenant's log, or of its audit log."""
    # As text, a zero reaches the API, which refuses it.
    bounds = {"sinceSeconds": None if since is None else str(since), "tail": str(tail)}
    log = call("GET", ref.path("logs"), component=component, search=search, **bounds)
    if options.output != "table":
        dump(log, options.output)
        return
    if log["truncated"]:
        print_stderr("Older lines are left out. Raise --tail, or narrow it with --search.")
    if component == "audit":
        show_all(log["items"], _AUDIT_COLUMNS, options.output)
    else:
        has_many_pods = len({line["pod"] for line in log["items"]}) > 1
        for line in log["items"]:
            print(escaped((f"{line['pod']} " if has_many_pods else "") + line["text"].expandtabs()))
    for warning in log["warnings"]:
        warn(warning)


@lifecycle.command.command()
@tenant_argument
@output_options
def nodes(ref: TenantRef, options: OutputOptions) -> None:
    """List its nodes."""
    show_all(items_of(ref.path("nodes")), _NODE_COLUMNS, options.output)


lifecycle.command.add_command(command)
