from typing import Literal

import click

from planeyard_cli.client.commands.tenants import lifecycle
from planeyard_cli.client.finding import Which, takes_tenant
from planeyard_cli.client.grants import grant_group, issue
from planeyard_cli.client.options import Showing, showing, ttl_option

command = grant_group("credentials", "A tenant's kubeconfigs.", {"ROLE": "role"})


@command.command()
@takes_tenant
@click.option("--role", type=click.Choice(["admin", "viewer"]), default="admin")
@ttl_option
@showing
def create(which: Which, role: Literal["admin", "viewer"], ttl: int | None, how: Showing) -> None:
    """Print a new kubeconfig."""
    issue(which.path("credentials"), {"role": role}, ttl, "kubeconfig", how)


lifecycle.command.add_command(create, "kubeconfig")
