import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.impact import write, write_after_preview
from planeyard_cli.client.options import (
    ChangeOptions,
    Fields,
    WaitOptions,
    change_options,
    endpoint_option,
    field_options,
    label_option,
    labels_in,
    name_argument,
    object_in,
    option_group,
    wait_options,
    yes_option,
)
from planeyard_cli.client.output import print_stderr, show
from planeyard_cli.client.pace import Pace, pace_options
from planeyard_cli.client.resources import resource, without_own_name
from planeyard_cli.client.rest import Json, call, path_to
from planeyard_cli.client.rollouts import start_rollout

_COLUMNS = {
    "NAME": "name",
    "READY": "status.ready",
    "REASON": "status.reason",
    "VERSION": "status.version",
    "TENANTS": "status.tenants",
    "ISOLATION": "status.isolation",
    "GATEWAY": "gateway.domain",
    "REGION": "region",
    "CAPACITY": "capacity",
    "CORDONED": "cordoned",
}
_POLL_SECONDS = 0.5

# The verbs below take the place of its `create` and `update`.
command = resource("clusters", "Management clusters, their settings and their health.", _COLUMNS)


@dataclass
class _Settings:
    kubeconfig: str | None
    region: str | None
    datastores: Sequence[str]
    capacity: int | None
    labels: Sequence[str]
    cordon: bool | None
    fields: Fields

    def flags(self) -> Json:
        if any(assignment.startswith("kubeconfig=") for assignment in self.fields.assignments):
            raise CommandError(Exit.INVALID, "--set: other users can see arguments, so use --kubeconfig FILE")
        return {
            "kubeconfig": None if self.kubeconfig is None else _kubeconfig_in(self.kubeconfig),
            "region": self.region,
            "dataStores": list(self.datastores) or None,
            "capacity": self.capacity,
            "labels": labels_in(self.labels),
            "cordoned": self.cordon,
        }


def _kubeconfig_in(name: str) -> str:
    """Returns it as JSON, which is a kubeconfig too, so that the file can have any encoding that --file takes."""
    # An error about a file repeats its name, which here would be a secret.
    if "\n" in name or name.lstrip().startswith(("{", "apiVersion:")):
        raise CommandError(Exit.INVALID, "--kubeconfig: must be the name of a file, and not its content")
    return json.dumps(object_in(name))


_setting_options = option_group(
    "settings",
    _Settings,
    click.option("--kubeconfig", metavar="FILE", help="With a token or a certificate inline; - is standard input."),
    click.option("--region"),
    click.option("--datastore", "datastores", multiple=True, help="Give this for each one that its pods can reach."),
    click.option("--capacity", type=int, help="The most control planes that it takes."),
    label_option,
    click.option("--cordon/--uncordon", default=None, help="A cordoned one takes no further tenant."),
    field_options,
)


@command.command()
@name_argument
@_setting_options
@change_options
@click.option("--wait/--no-wait", default=True, help="Until it is ready or has a fault.")
@click.option("--timeout", type=click.FloatRange(0), default=120, metavar="SECONDS", help="Then stop waiting.")
def create(name: str | None, settings: _Settings, wait: bool, timeout: float, options: ChangeOptions) -> None:
    """Register one, and wait until it is ready. NAME can be in the file."""
    cluster = write("POST", "/clusters", settings.fields.named_body(name, settings.flags()), options)
    show(_wait_until_ready(cluster, timeout) if wait and not options.dry_run else cluster, _COLUMNS, options.output)


@command.command()
@click.argument("name")
@_setting_options
@change_options
def update(name: str, settings: _Settings, options: ChangeOptions) -> None:
    """Apply the fields given as a merge patch."""
    patch = without_own_name(settings.fields.body(settings.flags()), path := path_to("clusters", name))
    show(write_after_preview("PATCH", path, patch, options), _COLUMNS, options.output)


@command.command()
@click.argument("name")
@click.option("--to", metavar="CLUSTER", help="Unless given, the best of each plan's clusters in the same region.")
@endpoint_option
@pace_options
@field_options
@yes_option
@wait_options
def drain(
    name: str, to: str | None, accept_new_endpoint: bool, pace: Pace, fields: Fields, yes: bool, options: WaitOptions
) -> None:
    """Cordon one, and relocate its tenants with a rollout."""
    body = fields.body({"cluster": to, "acceptNewEndpoint": accept_new_endpoint or None} | pace.fields())
    start_rollout(path_to("clusters", name, "drain"), body, f"Drain the cluster {name}", yes, options)


def _wait_until_ready(cluster: Json, timeout: float) -> Json:
    started, shown = time.monotonic(), None
    while not (status := cluster["status"])["ready"]:
        waited, is_pending = time.monotonic() - started, status["reason"] in ("NotChecked", "SettingUp")
        if waited >= timeout or not is_pending:
            cause = f"It is stored, and not ready: {status['message']} ({status['reason']})"
            raise CommandError(Exit.TIMED_OUT if is_pending else Exit.FAILED, cause)
        if status["reason"] != shown:
            print_stderr(f"{waited:5.1f} s  {(shown := status['reason'])}")
        time.sleep(_POLL_SECONDS)
        cluster = call("GET", path_to("clusters", cluster["id"]))
    if status["isolation"] != "Enforced" and not cluster["unisolated"]:
        print_stderr(status["isolationMessage"])
    return cluster
