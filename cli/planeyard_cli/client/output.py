"""Results go to standard output, and all else to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from planeyard_cli.client.rest import Json

OutputFormat = Literal["table", "json", "yaml"]
Columns = Mapping[str, str | Callable[[Json], object]]
"""It maps each heading to the dotted path of its value, or to a function of the row."""

NOT_STORED: Columns = {"DRY RUN": lambda _: "nothing stored"}
# In the answer to a dry run, these describe work that has not begun, or a secret that does not exist.
_PROGRESS = ("status.", "counts.", "state", "wave", "nextAttemptAt", "secret")

# This also matches the Unicode marks that break a line or reverse its direction.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_warned: set[str] = set()


def show(item: Json, columns: Columns, output: OutputFormat) -> None:
    if output != "table":
        dump(item, output)
    elif is_dry_run(item):
        show_all([item], _dry_run_columns(item, columns), output)
    else:
        show_all([item], columns, output)


def is_dry_run(answer: Json) -> bool:
    return "impact" in answer


def _dry_run_columns(answer: Json, columns: Columns) -> Columns:
    """What would be created has an id only for the length of the dry run, so that is left out too."""
    is_new = any(
        change.get("after") == '"created"' and not change.get("field") for change in answer["impact"]["changes"]
    )
    untrue = {
        heading
        for heading, path in columns.items()
        if isinstance(path, str) and (path.startswith(_PROGRESS) or (is_new and path == "id"))
    }
    return {**{heading: path for heading, path in columns.items() if heading not in untrue}, **NOT_STORED}


def show_all(items: Iterable[Json], columns: Columns, output: OutputFormat) -> None:
    if output != "table":
        dump({"items": list(items)}, output)
    elif rows := [cells(item, columns) for item in items]:
        widths = [max(map(len, column)) for column in zip(columns, *rows, strict=True)]
        for row in (list(columns), *rows):
            print("   ".join(map(str.ljust, row, widths)).rstrip())
    else:
        print_stderr("There are none.")


def dump(document: Json, output: OutputFormat) -> None:
    if output == "yaml":
        import yaml

        print(yaml.safe_dump(document, sort_keys=False), end="")
    else:
        print(json.dumps(document, indent=2))


def cells(item: Json, columns: Columns) -> Sequence[str]:
    return [_cell(_at(item, path) if isinstance(path, str) else path(item)) for path in columns.values()]


def print_stderr(line: str) -> None:
    print(escaped(line), file=sys.stderr, flush=True)


def warn(warning: str, indent: str = "") -> None:
    """Prints it once, although a change's impact, its answer and its operation may each have it."""
    if warning not in _warned:
        _warned.add(warning)
        print_stderr(f"{indent}warning: {warning}")


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(value, list):
            value = value[-1] if value else None
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = ",".join(map(str, value))
    if isinstance(value, bool | dict):
        value = json.dumps(value)
    return "-" if value in (None, "") else escaped(str(value))


def escaped(text: str) -> str:
    """Escapes control characters, so that a customer's text cannot send commands to the provider's terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)
