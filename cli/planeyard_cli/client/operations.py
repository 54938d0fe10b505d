"""Follows an operation until it ends, and turns its outcome into an exit code."""

import time

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.options import WaitOptions
from planeyard_cli.client.output import print_stderr, warn
from planeyard_cli.client.rest import Json, call, path_to

_POLL_SECONDS = 0.5
_RECOVERED = " The tenant has recovered since, and the change has taken effect."


def wait_for_operation(answer: Json, options: WaitOptions) -> Json | None:
    """Returns the answer's operation once it has succeeded, or None if there is none to wait for."""
    return follow(answer["operation"]["id"], options.timeout) if options.wait and answer["operation"] else None


def follow(operation_id: str, timeout: float) -> Json:
    started, stage, wait = time.monotonic(), None, 0.0
    while True:
        operation = call("GET", path_to("operations", operation_id), wait=wait)
        kind, state, waited, wait = operation["kind"], operation["state"], time.monotonic() - started, _POLL_SECONDS
        if operation["stage"] != stage:
            print_stderr(f"{waited:5.1f} s  {kind}: {(stage := operation['stage'])}{' (warm)' * operation['warm']}")
        if state not in ("pending", "running"):
            break
        if waited >= timeout:
            raise CommandError(
                Exit.TIMED_OUT, f"The {kind} goes on. Follow it: planeyard operations wait {operation_id}"
            )
    for warning in operation["warnings"]:
        warn(warning)
    if state == "superseded":
        raise CommandError(Exit.FAILED, f"The {kind} was superseded by a later change.")
    if state == "failed":
        cause = f"The {kind} failed: {operation['error']['message']} ({operation['error']['reason']})"
        raise CommandError(Exit.FAILED, cause + (_RECOVERED if operation.get("recoveredAt") else ""))
    return operation
