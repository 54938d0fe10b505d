from planeyard_cli.client.commands.tenants import lifecycle
from planeyard_cli.client.grants import grant_group, holder_option, issue, show_secret
from planeyard_cli.client.lookup import TenantRef, tenant_argument
from planeyard_cli.client.options import OutputOptions, output_options, ttl_option

command = grant_group("join-tokens", "A tenant's tokens for kubeadm join.", {"TOKEN": "tokenId"})


@command.command()
@tenant_argument
@ttl_option
@holder_option
@output_options
def create(ref: TenantRef, ttl: int | None, name: str | None, options: OutputOptions) -> None:
    """Print a new command that joins a node."""
    show_secret(issue(ref, "join-tokens", {"name": name}, ttl), "command", options)


lifecycle.command.add_command(create, "join-command")
