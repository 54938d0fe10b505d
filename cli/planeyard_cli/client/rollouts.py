"""Starts a rollout or a drain, follows it until it pauses or ends, and turns its outcome into an exit code."""

import time
from collections.abc import Sequence

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.impact import show_impact, write
from planeyard_cli.client.options import WaitOptions, confirm
from planeyard_cli.client.output import Columns, OutputFormat, print_stderr, show, show_all
from planeyard_cli.client.rest import Json, call, items_of, path_to

COLUMNS = {
    "ID": "id",
    "STATE": "state",
    "WAVE": "wave",
    **{state.upper(): f"counts.{state}" for state in ("waiting", "running", "done", "skipped", "failed")},
    "CHANGE": "change",
    "SELECTOR": "selector",
}
# Every tenant that nothing holds up has the reason `Queued`, which is untrue of a rollout that does not exist.
_TRIAL_COLUMNS: Columns = {
    "NAME": "name",
    "PROJECT": "project",
    "DRY RUN": lambda one: {"waiting": "would change", "skipped": "would skip"}.get(one["state"], "would fail"),
    "REASON": lambda one: None if one["reason"] == "Queued" else one["reason"],
    "MESSAGE": lambda one: None if one["reason"] == "Queued" else one["message"],
}

_POLL_SECONDS = 2
_MOST_NAMED = 20
# A tenant that is skipped for one of these reasons lacks nothing, and holds up no drain.
_HARMLESS = ("AlreadyDone", "TenantDeleting")


def start_rollout(path: str, body: Json, action: str, yes: bool, options: WaitOptions) -> None:
    """`action` begins the question that is asked on a terminal, such as "Drain the cluster fra-1"."""
    if options.dry_run:
        _show_trial(write("POST", path, body, options), options.output)
        return
    show_impact(trial := call("POST", path, body, dryRun=True))
    _name(
        [one for one in trial["tenants"] if one["state"] == "skipped" and one["reason"] not in _HARMLESS], "would skip"
    )
    confirm(f"{action}, which changes {trial['counts']['waiting']} tenant(s)?", options, yes)
    finish_rollout(call("POST", path, body), options)


def finish_rollout(rollout: Json, options: WaitOptions) -> None:
    if options.wait and not options.dry_run:
        print_stderr(f"Following the rollout {rollout['id']}. It goes on if you stop this command.")
        rollout = follow_rollout(rollout["id"], options.timeout)
    show(rollout, COLUMNS, options.output)


def follow_rollout(rollout_id: str, timeout: float) -> Json:
    """Returns the rollout once it has completed, if it has failed no tenant and, as a drain, has left none behind."""
    started, shown, wait = time.monotonic(), None, 0.0
    while (rollout := call("GET", path_to("rollouts", rollout_id), wait=wait))["state"] == "running":
        waited = time.monotonic() - started
        if (progress := _progress(rollout)) != shown:
            print_stderr(f"{waited:5.1f} s  {(shown := progress)}")
        if waited >= timeout:
            raise CommandError(Exit.TIMED_OUT, f"The rollout goes on. Follow it: planeyard rollouts wait {rollout_id}")
        wait = min(_POLL_SECONDS, timeout - waited)
    _require_success(rollout)
    return rollout


def _show_trial(trial: Json, output: OutputFormat) -> None:
    if output == "table":
        show_all(trial["tenants"], _TRIAL_COLUMNS, output)
    else:
        show(trial, COLUMNS, output)


def _progress(rollout: Json) -> str:
    """While no tenant is being changed, it adds what the next one waits for, such as its maintenance window."""
    if rollout["counts"].get("waiting") and not rollout["counts"].get("running"):
        for tenant in call("GET", path_to("rollouts", rollout["id"], "tenants"), state="waiting", pageSize=1)["items"]:
            if tenant["reason"] != "Queued":
                return f"{rollout['message']} {_described(tenant)}"
    return str(rollout["message"])


def _require_success(rollout: Json) -> None:
    rollout_id, path = rollout["id"], path_to("rollouts", rollout["id"], "tenants")
    if rollout["state"] == "cancelled":
        raise CommandError(Exit.FAILED, f"The rollout is cancelled. {rollout['message']}")
    skipped = [tenant for tenant in items_of(path, state="skipped") if tenant["reason"] not in _HARMLESS]
    _name(skipped, "skipped")
    _name(failed := list(items_of(path, state="failed")), "failed")
    if rollout["state"] == "paused":
        advice = f"Go on with it: planeyard rollouts resume {rollout_id}"
        raise CommandError(Exit.FAILED, f"The rollout is paused. {rollout['message']}", advice)
    faults = [f"The rollout has ended, and {len(failed)} tenant(s) have failed."] if failed else []
    if skipped and _is_drain(rollout):
        faults.append(f"The drain has skipped {len(skipped)} tenant(s), which are still there.")
    if faults:
        raise CommandError(Exit.FAILED, *faults, f"List them: planeyard rollouts tenants {rollout_id}")


def _is_drain(rollout: Json) -> bool:
    """A drain selects all the tenants of one cluster or datastore, and sends them to another."""
    selector, change = rollout["selector"], rollout["change"]
    given = [name for name, value in selector.items() if value not in (None, {})]
    return any(
        given == [kind] and (change.get(kind) or change.get("leave") == kind) for kind in ("cluster", "dataStore")
    )


def _name(tenants: Sequence[Json], label: str) -> None:
    for tenant in tenants[:_MOST_NAMED]:
        print_stderr(f"{label}: {_described(tenant)}")
    if more := len(tenants[_MOST_NAMED:]):
        print_stderr(f"{label}: {more} more")


def _described(tenant: Json) -> str:
    return f"{tenant['project']}/{tenant['name']}: {tenant['message']} ({tenant['reason']})"
