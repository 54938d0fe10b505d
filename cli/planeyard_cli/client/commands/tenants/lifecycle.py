from collections.abc import Sequence
from typing import Literal

import click

from planeyard_cli.client.filters import TenantFilters, filter_options
from planeyard_cli.client.impact import write, write_after_preview
from planeyard_cli.client.lookup import TenantRef, backup_described, tenant_argument
from planeyard_cli.client.operations import wait_for_operation
from planeyard_cli.client.options import (
    Fields,
    OutputOptions,
    WaitOptions,
    endpoint_option,
    field_options,
    label_option,
    labels_in,
    name_argument,
    output_options,
    project_option,
    restart_option,
    set_project,
    wait_options,
    will_ask,
    without_same,
    yes_option,
)
from planeyard_cli.client.output import Columns, print_stderr, show, show_all
from planeyard_cli.client.rest import Json, call, items_of, path_to, text_of
from planeyard_cli.client.rotations import show_rotations
from planeyard_cli.client.tenant_notes import full_name, note_on, same_version_note

command = click.Group("tenants", help="Control planes. TENANT is a name or an id.")

_COLUMNS = {
    "NAME": "name",
    "PROJECT": "project",
    "PLAN": "plan",
    "PHASE": "status.phase",
    "VERSION": "status.version",
    "READY": "status.readyReplicas",
    "NODES": "status.nodes",
    "ENDPOINT": "status.endpoint",
    "ID": "id",
    "CLUSTER": "cluster",
    "REPLICAS": "effectiveSpec.controlPlane.deployment.replicas",
}
_DELETED_COLUMNS = {
    "NAME": "name",
    "PROJECT": "project",
    "DELETED": "deletedAt",
    "KEPT UNTIL": "retainedUntil",
    "ID": "id",
}
_VERSION, _REPLICAS = "spec.kubernetes.version", "spec.controlPlane.deployment.replicas"

_plan_option = click.option("--plan", help="The plan's name.")
_force_option = click.option("--force", is_flag=True, help="Even if its datastore cannot be reached.")


@command.command()
@name_argument
@field_options
@project_option
@_plan_option
@click.option("--version", help="Of Kubernetes.")
@click.option("--replicas", type=int)
@label_option
@click.option("--from-backup", metavar="ID", help="Make a clone.")
@click.option("--region", help="One of its plan's regions.")
@click.option("--cluster", help="The management cluster, which only an admin can choose.")
@wait_options
def create(
    name: str | None,
    fields: Fields,
    project: str | None,
    plan: str | None,
    version: str | None,
    replicas: int | None,
    labels: Sequence[str],
    from_backup: str | None,
    region: str | None,
    cluster: str | None,
    options: WaitOptions,
) -> None:
    """Create one, and wait until it is ready. NAME can be in the file."""
    flags = {"plan": plan, "fromBackup": from_backup, "labels": labels_in(labels)}
    body = fields.named_body(
        name, flags | {_VERSION: version, _REPLICAS: replicas, "region": region, "cluster": cluster}
    )
    set_project(body, project)
    finish_operation(write("POST", "/tenants", body, options), options)


@command.command("list")
@filter_options
@click.option("--phase")
@click.option("--external-id")
@click.option("--deleted", is_flag=True, help="The deleted ones whose data is still there.")
@output_options
def list_tenants(
    filters: TenantFilters, phase: str | None, external_id: str | None, deleted: bool, options: OutputOptions
) -> None:
    """List them."""
    found = list(items_of("/tenants", phase=phase, externalId=external_id, deleted=deleted, **filters.query()))
    show_all(found, _DELETED_COLUMNS if deleted else _columns_for(found, options), options.output)


@command.command()
@tenant_argument
@output_options
def get(ref: TenantRef, options: OutputOptions) -> None:
    """Show one, and what is wrong with it."""
    show(tenant := ref.find(), _COLUMNS, options.output)
    if options.output != "table":
        return
    for condition in tenant["status"]["conditions"]:
        if condition["status"] == "False":
            print_stderr(f"{condition['reason']}: {condition['message']}")
    show_rotations(tenant)


@command.command()
@tenant_argument
@field_options
@_plan_option
@label_option
@click.option("--protect/--unprotect", help="From deletion.", default=None)
@wait_options
def update(
    ref: TenantRef, fields: Fields, plan: str | None, labels: Sequence[str], protect: bool | None, options: WaitOptions
) -> None:
    """Change its plan, or apply a merge patch."""
    patch = fields.body({"plan": plan, "labels": labels_in(labels), "deletionProtection": protect})
    tenant = ref.find()
    _patch(tenant, without_same(patch, name=tenant["name"], project=tenant["project"]), options)


@command.command()
@tenant_argument
@click.argument("replicas", type=int)
@wait_options
def scale(ref: TenantRef, replicas: int, options: WaitOptions) -> None:
    """Set its count of control-plane pods."""
    _patch(ref.find(), {"replicas": replicas}, options, "scale")


@command.command()
@tenant_argument
@click.argument("version")
@wait_options
def upgrade(ref: TenantRef, version: str, options: WaitOptions) -> None:
    """Take it to another patch, or to the next minor."""
    before = ref.find()
    if remark := same_version_note(before, version):
        # Sending it would pin the version in the tenant's own spec, so that no refresh brings its plan's any more.
        print_stderr(remark)
        show(before, _columns_for([before], options), options.output)
    else:
        _patch(before, Fields().body({_VERSION: version}), options)


@command.command()
@tenant_argument
@click.argument("datastore")
@restart_option
@wait_options
def move(ref: TenantRef, datastore: str, accept_client_restart: bool, options: WaitOptions) -> None:
    """Move it to another datastore."""
    _patch(ref.find(), {"spec": {"dataStore": datastore}, "acceptClientRestart": accept_client_restart}, options)


@command.command()
@tenant_argument
@click.argument("cluster")
@endpoint_option
@yes_option
@wait_options
def relocate(ref: TenantRef, cluster: str, accept_new_endpoint: bool, yes: bool, options: WaitOptions) -> None:
    """Take it to another management cluster."""
    body = {"cluster": cluster, "acceptNewEndpoint": accept_new_endpoint}
    tenant = ref.find()
    question = f"Relocate {full_name(tenant)} from the cluster {tenant['cluster']} to {cluster}?"
    _start_operation(_path(tenant, "relocate"), body, options, None if yes else question)


@command.command()
@tenant_argument
@click.argument("new_project", metavar="PROJECT")
@click.option("--plan", help="Unless given, the one that it has.")
@click.option("--name", help="Its name in that project.")
@yes_option
@wait_options
def transfer(
    ref: TenantRef, new_project: str, plan: str | None, name: str | None, yes: bool, options: WaitOptions
) -> None:
    """Give it to a project, and make it the API's."""
    body = {"project": new_project, "plan": plan, "name": name}
    tenant = ref.find()
    question = f"Give {full_name(tenant)} to {new_project}? A project that loses it keeps no credential and no backup."
    _start_operation(_path(tenant, "transfer"), body, options, None if yes else question)


@command.command()
@tenant_argument
@click.argument("backup")
@click.option("--datastore", help="Unless given, the one that it is on.")
@restart_option
@yes_option
@wait_options
def restore(
    ref: TenantRef, backup: str, datastore: str | None, accept_client_restart: bool, yes: bool, options: WaitOptions
) -> None:
    """Replace its objects with those of a backup."""
    body = {"backupId": backup, "dataStore": datastore, "acceptClientRestart": accept_client_restart}
    tenant, question = ref.find(), None
    if will_ask(options, yes):
        question = f"Replace every object in {full_name(tenant)} with those in {backup_described(backup)}?"
    _start_operation(_path(tenant, "restore"), body, options, question)


@command.command()
@tenant_argument
@click.option("--target", type=click.Choice(["certificates", "ca", "serviceAccountKey"]), default="certificates")
@click.option("--phase", type=click.Choice(["start", "complete"]), help="Required for a CA or a key.")
@click.option("--force", is_flag=True, help="Complete even if nodes still depend on the old key.")
@yes_option
@wait_options
def rotate(ref: TenantRef, target: str, phase: str | None, force: bool, yes: bool, options: WaitOptions) -> None:
    """Issue its certificates again, or replace its CA or its service-account key."""
    tenant, body = ref.find(), {"target": target, "phase": phase, "force": force}
    question = f"End the trust in the old {target} of {full_name(tenant)}?"
    _start_operation(_path(tenant, "rotate"), body, options, question if phase == "complete" and not yes else None)
    if phase == "start" and options.output == "table" and options.wait and not options.dry_run:
        show_rotations(ref.find())


@command.command()
@tenant_argument
@click.option("--reason")
@wait_options
def suspend(ref: TenantRef, reason: str | None, options: WaitOptions) -> None:
    """Stop it until an admin resumes it."""
    _start_operation(ref.path("suspend"), {"reason": reason}, options)


@command.command()
@tenant_argument
@_force_option
@yes_option
@wait_options
def delete(ref: TenantRef, force: bool, yes: bool, options: WaitOptions) -> None:
    """Stop it and free its name. Its data is kept for a time."""
    tenant = ref.find()
    # Once a tenant's resource has been deleted with kubectl, this call can only mean the data that is kept.
    erases = (tenant["managedBy"], tenant["status"]["phase"]) == ("kubernetes", "Deleting")
    name = full_name(tenant)
    question = f"{name} is deleted already. Erase its data for good?" if erases else f"Delete the tenant {name}?"
    tenant = write_after_preview("DELETE", _path(tenant), None, options, {"force": force}, None if yes else question)
    if _wait_for_removal(tenant, options):
        kept = items_of("/tenants", name=tenant["name"], project=tenant["project"], deleted=True)
        until = next((one["retainedUntil"] for one in kept if one["id"] == tenant["id"]), None)
        undo = f"Until {until}, `planeyard tenants undelete {tenant['id']}` brings it back."
        print_stderr(f"{tenant['name']} is deleted. {undo}" if until else f"{tenant['name']} is erased.")


@command.command()
@tenant_argument
@click.option("--name", help="Unless given, the one that it had.")
@wait_options
def undelete(ref: TenantRef, name: str | None, options: WaitOptions) -> None:
    """Bring a deleted one back, with its data and its credentials."""
    _start_operation(path_to("tenants", ref.deleted_id(), "undelete"), {"name": name}, options)


@command.command()
@tenant_argument
@_force_option
@yes_option
@wait_options
def purge(ref: TenantRef, force: bool, yes: bool, options: WaitOptions) -> None:
    """Erase a deleted one's data now."""
    path = path_to("tenants", ref.deleted_id(), "purge")
    question = f"Erase the data of {full_name(ref.find_deleted())} for good?" if will_ask(options, yes) else None
    tenant = write_after_preview("POST", path, {"force": force}, options, question=question)
    if _wait_for_removal(tenant, options):
        print_stderr(f"{tenant['name']} is erased.")


def _wait_for_removal(tenant: Json, options: WaitOptions) -> bool:
    """Returns True if the caller should report the removal in a sentence. Otherwise it prints the tenant."""
    operation = wait_for_operation(tenant, options)
    if not (is_removed := bool(operation and options.output == "table")):
        show(tenant | {"operation": operation or tenant["operation"]}, _COLUMNS, options.output)
    return is_removed


@command.command()
@tenant_argument
@click.option("--output", "-o", type=click.Choice(["yaml", "json"]), default="yaml")
def manifest(ref: TenantRef, output: Literal["yaml", "json"]) -> None:
    """Print it as a TenantControlPlane."""
    print(text_of(ref.path("manifest"), format=output), end="")


def _action(name: str, summary: str) -> None:
    @command.command(name, help=summary)
    @tenant_argument
    @wait_options
    def act(ref: TenantRef, options: WaitOptions) -> None:
        _start_operation(ref.path(name), None, options)


_action("sleep", "Stop its pods, keeping its data and its address.")
_action("wake", "Start its pods again.")
_action("resume", "Lift its suspension.")
_action("refresh", "Give it its plan, the defaults and the images as they are today.")


def _path(tenant: Json, *below: str) -> str:
    return path_to("tenants", tenant["id"], *below)


def _patch(before: Json, body: Json, options: WaitOptions, *below: str) -> None:
    """Waits only if the edit starts an operation, so that an earlier operation's failure is not blamed on it."""
    tenant = write_after_preview("PUT" if below else "PATCH", _path(before, *below), body, options)
    if tenant["generation"] == before["generation"]:
        show(tenant, _columns_for([tenant], options), options.output)
    else:
        finish_operation(tenant, options)


def _start_operation(path: str, body: Json | None, options: WaitOptions, question: str | None = None) -> None:
    finish_operation(write_after_preview("POST", path, body, options, question=question), options)


def finish_operation(tenant: Json, options: WaitOptions) -> None:
    if wait_for_operation(tenant, options):
        tenant = call("GET", _path(tenant))
    show(tenant, _columns_for([tenant], options), options.output)


def _columns_for(tenants: list[Json], options: OutputOptions) -> Columns:
    """The table is wide already, so it has a column of notes only if there is one."""
    return {**_COLUMNS, "NOTE": note_on} if options.output == "table" and any(map(note_on, tenants)) else _COLUMNS
