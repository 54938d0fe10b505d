import json
from collections.abc import Sequence
from pathlib import Path

import click

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.impact import write_after_preview
from planeyard_cli.client.operations import wait_for_operation
from planeyard_cli.client.options import WaitOptions, documents_in, project_option, read_file, wait_options
from planeyard_cli.client.output import Columns, dump, show_all, warn

_COLUMNS = {"KIND": "kind", "NAME": "name", "ACTION": "action"}
_DRY_RUN_COLUMNS: Columns = {"KIND": "kind", "NAME": "name", "DRY RUN": lambda item: f"would be {item['action']}"}


@click.command("apply")
@click.option(
    "--file", "-f", "files", help="A file, a folder of them, or - for standard input.", multiple=True, required=True
)
@project_option
@click.option("--plan")
@click.option("--pod-security")
@click.option("--accept-client-restart", is_flag=True)
@wait_options
def command(
    files: Sequence[str],
    project: str | None,
    plan: str | None,
    pod_security: str | None,
    accept_client_restart: bool,
    options: WaitOptions,
) -> None:
    """Create or update what Kamaji-format manifests describe, all or nothing."""
    choices = {
        "project": project,
        "plan": plan,
        "podSecurity": pod_security,
        "acceptClientRestart": accept_client_restart,
    }
    applied = write_after_preview("POST", "/manifests", _joined(files), options, choices)
    for warning in applied["warnings"]:
        warn(warning)
    if options.output != "table" and "impact" in applied:
        dump({"items": applied["items"], "impact": applied["impact"]}, options.output)
    else:
        show_all(applied["items"], _DRY_RUN_COLUMNS if options.dry_run else _COLUMNS, options.output)
    for item in applied["items"]:
        operation = item.get("tenant", {}).get("operation")
        if operation and operation["state"] in ("pending", "running"):
            wait_for_operation(item["tenant"], options)


def _joined(given: Sequence[str]) -> bytes:
    names = [str(file) for name in given for file in _files_in(name)]
    if len(names) == 1:
        return read_file(names[0])
    # Each file may have an encoding and a syntax of its own.
    return "\n".join(json.dumps(one) for name in names for one in documents_in(name)).encode()


def _files_in(name: str) -> list[Path] | list[str]:
    if not Path(name).is_dir():
        return [name]
    if found := sorted(file for file in Path(name).iterdir() if file.suffix in (".yaml", ".yml", ".json")):
        return found
    raise CommandError(Exit.INVALID, f"{name}: has no .yaml, .yml or .json file")
