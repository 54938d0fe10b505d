import click

from planeyard_cli.client.resources import resource

_all_verbs = resource(
    "clusters",
    "The management cluster and its health.",
    {"READY": "status.ready", "REASON": "status.reason", "VERSION": "status.version", "TENANTS": "status.tenants"},
)
command = click.Group("clusters", [_all_verbs.commands[verb] for verb in ("list", "get")], help=_all_verbs.help)
