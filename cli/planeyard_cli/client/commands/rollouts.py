import json
from collections.abc import Sequence
from dataclasses import dataclass

import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.filters import TenantFilters, filter_options
from planeyard_cli.client.impact import write, write_after_preview
from planeyard_cli.client.lookup import TenantRef
from planeyard_cli.client.options import (
    ChangeOptions,
    Fields,
    OutputOptions,
    WaitOptions,
    change_options,
    endpoint_option,
    field_options,
    labels_in,
    option_group,
    output_options,
    restart_option,
    set_project,
    timeout_option,
    wait_options,
    yes_option,
)
from planeyard_cli.client.output import print_stderr, show, show_all
from planeyard_cli.client.pace import Limits, Pace, limit_options, pace_options
from planeyard_cli.client.rest import Json, call, items_of, path_to
from planeyard_cli.client.rollouts import COLUMNS, finish_rollout, follow_rollout, start_rollout

command = click.Group("rollouts", help="One change to many tenants, in waves.")

_TENANT_COLUMNS = {
    "NAME": "name",
    "PROJECT": "project",
    "STATE": "state",
    "WAVE": "wave",
    "REASON": "reason",
    "MESSAGE": "message",
}

_rollout_argument = click.argument("rollout", metavar="ID")


@dataclass
class _Selection:
    filters: TenantFilters
    cluster_labels: Sequence[str]
    tenants: Sequence[str]
    everyone: bool

    def fields(self) -> Json:
        """Leaves the project out, since its default from the environment must not replace that of a file."""
        given = self.filters.fields() | {
            "project": None,
            "labels": labels_in(self.filters.labels),
            "clusterLabels": labels_in(self.cluster_labels, "--cluster-label"),
            "tenantIds": [TenantRef(tenant, self.filters.project).id() for tenant in self.tenants] or None,
        }
        return {f"selector.{name}": value for name, value in given.items()}

    def complete(self, body: Json) -> None:
        """An empty selector matches every tenant, so it is sent only if that was asked for."""
        if self.filters.project == "":
            raise CommandError(Exit.INVALID, "--project: is empty")
        if "selector" not in body and not (self.everyone or self.filters.project):
            raise CommandError(Exit.INVALID, "Say which tenants, as with --plan or --tenant, or give --all.")
        if isinstance(selector := body.setdefault("selector", {}), dict):
            set_project(selector, self.filters.project)
            if self.everyone and selector:
                raise CommandError(
                    Exit.INVALID, "--all: cannot be given with a selector, or with PLANEYARD_PROJECT set"
                )


@dataclass
class _Change:
    to_version: str | None
    refresh: bool
    to_plan: str | None
    to_datastore: str | None
    to_cluster: str | None
    leave: str | None
    accept_new_endpoint: bool
    accept_client_restart: bool
    rehearse: bool

    def fields(self) -> Json:
        return {
            "change.version": self.to_version,
            "change.refresh": self.refresh or None,
            "change.plan": self.to_plan,
            "change.dataStore": self.to_datastore,
            "change.cluster": self.to_cluster,
            "change.leave": "dataStore" if self.leave == "datastore" else self.leave,
            "change.acceptNewEndpoint": self.accept_new_endpoint or None,
            "change.acceptClientRestart": self.accept_client_restart or None,
            "rehearse": self.rehearse or None,
        }


_selection_options = option_group(
    "selection",
    _Selection,
    filter_options,
    click.option(
        "--cluster-label",
        "cluster_labels",
        multiple=True,
        metavar="KEY=VALUE",
        help="Only those whose cluster has this label.",
    ),
    click.option(
        "--tenant", "tenants", multiple=True, help="Only this one, by its name or its id. It can be repeated."
    ),
    click.option("--all", "everyone", is_flag=True, help="Every tenant."),
)
_change_options = option_group(
    "change",
    _Change,
    click.option("--to-version", metavar="VERSION", help="Upgrade them."),
    click.option(
        "--refresh", is_flag=True, help="Give them their plan, the defaults and the images as they are today."
    ),
    click.option("--to-plan", metavar="NAME", help="Change their plan."),
    click.option("--to-datastore", metavar="NAME", help="Move them."),
    click.option("--to-cluster", metavar="NAME", help="Relocate them."),
    click.option(
        "--leave", type=click.Choice(["cluster", "datastore"]), help="Send each to another that its plan allows."
    ),
    endpoint_option,
    restart_option,
    click.option("--rehearse", is_flag=True, help="Try each tenant's change on a throwaway clone first."),
)


@command.command()
@_selection_options
@_change_options
@pace_options
@field_options
@yes_option
@wait_options
def create(selection: _Selection, change: _Change, pace: Pace, fields: Fields, yes: bool, options: WaitOptions) -> None:
    """Start one, and follow it until it pauses or ends."""
    body = fields.body(selection.fields() | change.fields() | pace.fields())
    selection.complete(body)
    if "change" not in body:
        choices = "--to-version, --refresh, --to-plan, --to-datastore, --to-cluster or --leave"
        raise CommandError(Exit.INVALID, f"Say what to change, with {choices}.")
    start_rollout("/rollouts", body, f"Start the rollout of {json.dumps(body['change'])}", yes, options)


@command.command("list")
@click.option("--state", type=click.Choice(["running", "paused", "completed", "cancelled"]))
@output_options
def list_rollouts(state: str | None, options: OutputOptions) -> None:
    """List them, newest first."""
    show_all(items_of("/rollouts", state=state), COLUMNS, options.output)


@command.command()
@_rollout_argument
@output_options
def get(rollout: str, options: OutputOptions) -> None:
    """Show one, and why it has paused."""
    show(found := call("GET", path_to("rollouts", rollout)), COLUMNS, options.output)
    if options.output == "table" and found["state"] in ("paused", "cancelled"):
        print_stderr(found["message"])


@command.command()
@_rollout_argument
@click.option("--state", type=click.Choice(["waiting", "running", "done", "skipped", "failed"]))
@output_options
def tenants(rollout: str, state: str | None, options: OutputOptions) -> None:
    """List its tenants, and how each has fared."""
    show_all(items_of(path_to("rollouts", rollout, "tenants"), state=state), _TENANT_COLUMNS, options.output)


@command.command()
@_rollout_argument
@limit_options
@field_options
@change_options
def update(rollout: str, limits: Limits, fields: Fields, options: ChangeOptions) -> None:
    """Change its limits, or make it urgent."""
    show(write("PATCH", path_to("rollouts", rollout), fields.body(limits.fields()), options), COLUMNS, options.output)


@command.command()
@_rollout_argument
@change_options
def pause(rollout: str, options: ChangeOptions) -> None:
    """Change no further tenant. A change that has begun goes on."""
    show(write("POST", path_to("rollouts", rollout, "pause"), None, options), COLUMNS, options.output)


@command.command()
@_rollout_argument
@click.option("--skip-failed", is_flag=True, help="Go on without the tenants that have failed.")
@wait_options
def resume(rollout: str, skip_failed: bool, options: WaitOptions) -> None:
    """Try its failed tenants again, go on, and follow it."""
    path = path_to("rollouts", rollout, "resume")
    finish_rollout(write_after_preview("POST", path, {"skipFailed": skip_failed}, options), options)


@command.command()
@_rollout_argument
@change_options
def cancel(rollout: str, options: ChangeOptions) -> None:
    """Skip the tenants that wait. Nothing is undone."""
    show(write("POST", path_to("rollouts", rollout, "cancel"), None, options), COLUMNS, options.output)


@command.command()
@_rollout_argument
@timeout_option
@output_options
def wait(rollout: str, timeout: float, options: OutputOptions) -> None:
    """Follow one until it pauses or ends."""
    show(follow_rollout(rollout, timeout), COLUMNS, options.output)
