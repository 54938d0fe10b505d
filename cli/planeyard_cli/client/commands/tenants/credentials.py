import json

import click

from planeyard_cli.client.commands.tenants import lifecycle
from planeyard_cli.client.exec_plugin import DEFAULT_TTL, ExecLogin, parsed_kubeconfig
from planeyard_cli.client.grants import POWERS, grant_group, holder_option, issue, show_secret
from planeyard_cli.client.kubeconfig_file import merge_kubeconfig, own_kubeconfig, read_kubeconfig
from planeyard_cli.client.lookup import TenantRef, tenant_argument
from planeyard_cli.client.options import OutputOptions, output_options, ttl_option
from planeyard_cli.client.output import dump, print_stderr
from planeyard_cli.client.tenant_notes import full_name

command = grant_group("credentials", "A tenant's kubeconfigs.", {"ROLE": "role"})
_role_option = click.option("--role", type=click.Choice(["admin", "viewer", "monitoring"]), default="admin")


@command.command()
@tenant_argument
@_role_option
@ttl_option
@holder_option
@click.option("--merge", is_flag=True, help="Write it into your own kubeconfig, and make it the current context.")
@click.option("--exec", "renews", is_flag=True, help="One that fetches short-lived credentials with PLANEYARD_TOKEN.")
@output_options
def create(
    ref: TenantRef, role: str, ttl: int | None, name: str | None, merge: bool, renews: bool, options: OutputOptions
) -> None:
    """Print a new kubeconfig."""
    body = {"role": role, "name": name}
    if not (merge or renews):
        show_secret(issue(ref, "credentials", body, ttl), "kubeconfig", options)
        return
    if merge:
        # A file that cannot be merged into is refused before anything is issued.
        read_kubeconfig(own_kubeconfig())
    if renews:
        tenant = ref.find()
        login = ExecLogin(tenant["id"], role, DEFAULT_TTL if ttl is None else ttl, name)
        config = login.kubeconfig(login.issue())
        print_stderr(
            f"With this kubeconfig, kubectl can {POWERS[role]} {full_name(tenant)} for as long as the key in "
            f"PLANEYARD_TOKEN works. Each credential that it fetches lasts {login.ttl} s."
        )
    else:
        config = parsed_kubeconfig(issue(ref, "credentials", body, ttl))
    if merge:
        merge_kubeconfig(own_kubeconfig(), config)
        print_stderr(f"The context {config['current-context']} is in {own_kubeconfig()}, and is the current one.")
    elif options.output == "json":
        dump(config, "json")
    else:
        from planeyard_core.models.strict_yaml import write_yaml

        print(write_yaml([config]), end="")


@command.command("exec")
@tenant_argument
@_role_option
@click.option("--ttl", type=int, default=DEFAULT_TTL, metavar="SECONDS", help="How long each lasts.")
@holder_option
def exec_credential(ref: TenantRef, role: str, ttl: int, name: str | None) -> None:
    """Print a cached or a new credential for kubectl. A kubeconfig made with --exec runs this."""
    print(json.dumps(ExecLogin(ref.id(), role, ttl, name).exec_credential()))


lifecycle.command.add_command(create, "kubeconfig")
