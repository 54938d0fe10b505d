from typing import Annotated

import typer

from planeyard_cli.client.finding import TenantFilter, Which, id_of
from planeyard_cli.client.operations import waited_for
from planeyard_cli.client.options import Changing, Project, Showing, Ttl, Waiting, Yes, confirm, verb
from planeyard_cli.client.output import show, show_all
from planeyard_cli.client.rest import call, items_of, path_to

app = typer.Typer(help="Backups. `tenants restore` and `tenants create --from-backup` use them.", no_args_is_help=True)

_COLUMNS = {
    "ID": "id",
    "TENANT": "tenantName",
    "STATE": "state",
    "OBJECTS": "objects",
    "BYTES": "sizeBytes",
    "TAKEN": "takenAt",
}

_Id = Annotated[str, typer.Argument(metavar="ID")]


@verb(app)
def create(which: Which, how: Waiting, ttl: Ttl = None) -> None:
    """Back a tenant up."""
    backup = call("POST", which.path("backups"), {"ttlSeconds": ttl}, dryRun=how.dry_run)
    show(call("GET", path_to("backups", backup["id"])) if waited_for(backup, how) else backup, _COLUMNS, how.output)


@verb(app, "list")
def list_backups(how: Showing, tenant: TenantFilter = None, project: Project = None) -> None:
    """List them, those of deleted tenants too."""
    show_all(items_of("/backups", tenantId=id_of(tenant, project), project=project), _COLUMNS, how.output)


@verb(app)
def get(backup: _Id, how: Showing) -> None:
    """Show one."""
    show(call("GET", path_to("backups", backup)), _COLUMNS, how.output)


@verb(app)
def delete(backup: _Id, how: Changing, yes: Yes = False) -> None:
    """Erase one."""
    confirm(f"Erase the backup {backup}?", how, yes)
    show(call("DELETE", path_to("backups", backup), dryRun=how.dry_run), _COLUMNS, how.output)
