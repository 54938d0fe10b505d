"""Options that many verbs share, in bundles."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from planeyard_cli.client.failures import CommandError, Exit
from planeyard_cli.client.output import Form
from planeyard_cli.client.rest import Json
from planeyard_core.errors import InvalidError
from planeyard_core.models.merge import nested

Project = Annotated[str | None, typer.Option("--project", "-p", envvar="PLANEYARD_PROJECT", help="The project's name.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Without a terminal nothing is asked anyway.")]
Ttl = Annotated[int | None, typer.Option("--ttl", metavar="SECONDS", help="How long it lasts.")]


@dataclass
class Showing:
    output: Annotated[Form, typer.Option("--output", "-o")] = "table"


@dataclass
class Changing(Showing):
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Run every check and store nothing.")] = False


@dataclass
class Waiting(Changing):
    wait: Annotated[bool, typer.Option(help="Follow the operation until it ends.")] = True
    timeout: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Then stop waiting. It goes on.")] = 900


@dataclass
class Fields:
    file: Annotated[str | None, typer.Option("--file", "-f", help="The body as YAML or JSON; - is standard input.")] = (
        None
    )
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PATH=VALUE", help="One field, such as quota.tenants=5. JSON, or else text."),
    ] = None

    def body(self, flags: Json | None = None) -> Json:
        """`flags` are by dotted path, and those that are None were not given."""
        body = _load(self.file) if self.file else {}
        given = [(path, value) for path, value in (flags or {}).items() if value is not None]
        for path, value in [*given, *((path, _value(text)) for path, text in pairs(self.assignments, "--set"))]:
            body = _overlay(body, nested(path, value))
        return body


def verb(
    app: typer.Typer, name: str | None = None, summary: str | None = None
) -> Callable[[Callable[..., None]], None]:
    """Adds a command. A parameter that is one of the dataclasses stands for all its fields."""

    def add(function: Callable[..., None]) -> None:
        own = inspect.signature(function).parameters
        bundles: dict[str, Any] = {key: p.annotation for key, p in own.items() if is_dataclass(p.annotation)}
        members = {key: inspect.signature(bundle).parameters for key, bundle in bundles.items()}
        flat = [p for key in own for p in (members[key].values() if key in bundles else [own[key]])]

        @wraps(function)
        def command(**values: Any) -> None:
            made = {key: bundle(**{n: values.pop(n) for n in members[key]}) for key, bundle in bundles.items()}
            function(**made, **values)

        vars(command)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
        command.__annotations__ = {p.name: p.annotation for p in flat}
        app.command(name, help=summary)(command)

    return add


def pairs(texts: Iterable[str] | None, flag: str) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in texts or ()]
    if not all(key and equals for key, equals, _ in split):
        raise CommandError(Exit.INVALID, f"{flag}: must look like name=value")
    return [(key, value) for key, _, value in split]


def read_file(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise CommandError(Exit.INVALID, f"{name}: {error.strerror}") from None


def documents_in(name: str) -> list[Any]:
    from planeyard_core.models.documents import load_documents

    try:
        return load_documents(read_file(name), name)
    except InvalidError as error:
        raise CommandError(Exit.INVALID, error.message) from None


def confirm(question: str, how: Changing, yes: bool) -> None:
    if sys.stdin.isatty() and not (yes or how.dry_run):
        typer.confirm(question, abort=True, err=True)


def _load(name: str) -> Json:
    documents = documents_in(name)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise CommandError(Exit.INVALID, f"{name}: must hold one object")
    return documents[0]


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _overlay(lower: Any, upper: Any) -> Any:
    """Unlike a merge it keeps nulls, which are for the server."""
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: _overlay(lower.get(key), value) for key, value in upper.items()}
