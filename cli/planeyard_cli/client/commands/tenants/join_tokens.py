from planeyard_cli.client.commands.tenants import lifecycle
from planeyard_cli.client.grants import grant_group, issue
from planeyard_cli.client.lookup import TenantRef, tenant_argument
from planeyard_cli.client.options import OutputOptions, output_options, ttl_option

command = grant_group("join-tokens", "A tenant's tokens for kubeadm join.", {"TOKEN": "tokenId"})


@command.command()
@tenant_argument
@ttl_option
@output_options
def create(ref: TenantRef, ttl: int | None, options: OutputOptions) -> None:
    """Print a new command that joins a node."""
    issue(ref.path("join-tokens"), {}, ttl, "command", options)


lifecycle.command.add_command(create, "join-command")
