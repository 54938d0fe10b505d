from planeyard_cli.client.commands.tenants import lifecycle
from planeyard_cli.client.finding import Which, takes_tenant
from planeyard_cli.client.grants import grant_group, issue
from planeyard_cli.client.options import Showing, showing, ttl_option

command = grant_group("join-tokens", "A tenant's tokens for kubeadm join.", {"TOKEN": "tokenId"})


@command.command()
@takes_tenant
@ttl_option
@showing
def create(which: Which, ttl: int | None, how: Showing) -> None:
    """Print a new command that joins a node."""
    issue(which.path("join-tokens"), {}, ttl, "command", how)


lifecycle.command.add_command(create, "join-command")
