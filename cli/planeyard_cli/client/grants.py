"""Credentials and join tokens are both grants of access to a tenant, so their commands share this code."""

import click

from planeyard_cli.client.impact import write
from planeyard_cli.client.lookup import TenantRef, tenant_argument
from planeyard_cli.client.options import ChangeOptions, OutputOptions, change_options, output_options
from planeyard_cli.client.output import Columns, dump, print_stderr, show, show_all
from planeyard_cli.client.rest import Json, call, items_of, path_to
from planeyard_cli.client.tenant_notes import full_name

POWERS = {
    "admin": "act as cluster-admin in",
    "viewer": "view the workloads, but no Secrets, of",
    "monitoring": "read the metrics of",
}

holder_option = click.option("--name", help="Who or what is to hold it.")


def issue(ref: TenantRef, collection: str, body: Json, ttl: int | None) -> Json:
    """Says on standard error what the new secret is good for, since that cannot be read from it."""
    tenant = ref.find()
    path = path_to("tenants", tenant["id"], collection)
    issued = call("POST", path, body if ttl is None else body | {"ttlSeconds": ttl})
    noun, power = ("kubeconfig", POWERS[issued["role"]]) if "role" in issued else ("command", "join nodes to")
    print_stderr(f"Whoever has this {noun} can {power} {full_name(tenant)}, until {issued['expiresAt']}.")
    print_stderr(f"To end that sooner: planeyard {collection} revoke {tenant['id']} {issued['id']}")
    return issued


def show_secret(issued: Json, secret: str, options: OutputOptions) -> None:
    if options.output == "table":
        print(issued[secret].rstrip("\n"))
    else:
        dump(issued, options.output)


def grant_group(collection: str, summary: str, own_columns: Columns) -> click.Group:
    app = click.Group(collection, help=summary)
    columns = {
        "ID": "id",
        **own_columns,
        "STATE": "state",
        "EXPIRES": "expiresAt",
        "NAME": "name",
        "KEY": "issuedBy.keyName",
    }

    @app.command("list", help="List them.")
    @tenant_argument
    @output_options
    def list_all(ref: TenantRef, options: OutputOptions) -> None:
        show_all(items_of(ref.path(collection)), columns, options.output)

    @app.command(help="Make one stop working.")
    @tenant_argument
    @click.argument("grant", metavar="ID")
    @change_options
    def revoke(ref: TenantRef, grant: str, options: ChangeOptions) -> None:
        show(write("DELETE", ref.path(collection, grant), None, options), columns, options.output)

    return app
