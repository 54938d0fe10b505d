from typing import Literal

import click

from planeyard_cli.client.commands.tenants import lifecycle
from planeyard_cli.client.grants import grant_group, issue
from planeyard_cli.client.lookup import TenantRef, tenant_argument
from planeyard_cli.client.options import OutputOptions, output_options, ttl_option

command = grant_group("credentials", "A tenant's kubeconfigs.", {"ROLE": "role"})


@command.command()
@tenant_argument
@click.option("--role", type=click.Choice(["admin", "viewer"]), default="admin")
@ttl_option
@output_options
def create(ref: TenantRef, role: Literal["admin", "viewer"], ttl: int | None, options: OutputOptions) -> None:
    """Print a new kubeconfig."""
    issue(ref.path("credentials"), {"role": role}, ttl, "kubeconfig", options)


lifecycle.command.add_command(create, "kubeconfig")
