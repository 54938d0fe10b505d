"""The API takes a tenant's id, so these functions look up the name that the user typed."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.options import option_group, project_option
from planeyard_cli.client.rest import Json, call, items_of, path_to


def _complete_tenant_name(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    with suppress(CommandError):
        names = {tenant["name"] for tenant in call("GET", "/tenants", pageSize=500)["items"]}
        return sorted(name for name in names if name.startswith(incomplete))
    return []


@dataclass
class TenantRef:
    tenant: str
    project: str | None

    def find(self) -> Json:
        if is_id(self.tenant):
            return call("GET", path_to("tenants", self.tenant))
        named = items_of("/tenants", name=self.tenant, project=self.project) if self.tenant else ()
        return exactly_one(list(named), "tenant", self.tenant)

    def id(self) -> str:
        return self.tenant if is_id(self.tenant) else str(self.find()["id"])

    def find_deleted(self) -> Json:
        if is_id(self.tenant):
            # Only a list shows a deleted tenant.
            same = (one for one in items_of("/tenants", deleted=True) if one["id"] == self.tenant.lower())
            return next(same, None) or self.find()
        named = items_of("/tenants", name=self.tenant, project=self.project, deleted=True) if self.tenant else ()
        return exactly_one(list(named), "deleted tenant", self.tenant)

    def deleted_id(self) -> str:
        return self.tenant if is_id(self.tenant) else str(self.find_deleted()["id"])

    def path(self, *below: str) -> str:
        return path_to("tenants", self.id(), *below)


tenant_argument = option_group(
    "ref", TenantRef, click.argument("tenant", shell_complete=_complete_tenant_name), project_option
)
tenant_option = click.option(
    "--tenant", shell_complete=_complete_tenant_name, help="Its name, or its id, which a deleted one needs."
)


def id_of(tenant: str | None, project: str | None) -> str | None:
    return None if tenant is None else TenantRef(tenant, project).id()


def backup_described(backup_id: str) -> str:
    backup = call("GET", path_to("backups", backup_id))
    when = backup["takenAt"] or backup["createdAt"]
    return f"the backup of {backup['project']}/{backup['tenantName']} from {when}"


def exactly_one(found: list[Json], noun: str, name: str) -> Json:
    if not found:
        raise CommandError(Exit.NOT_FOUND, f"There is no {noun} named '{name}'.")
    if len(found) > 1:
        choices = ", ".join(f"{one['id']} in {one['project'] or 'no project'}" for one in found[:10])
        raise CommandError(Exit.INVALID, f"Several have the name '{name}'. Give --project, or an id: {choices}")
    return found[0]


def is_id(text: str) -> bool:
    with suppress(ValueError):
        return str(UUID(text)) == text.lower()
    return False
