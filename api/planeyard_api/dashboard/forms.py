"""A form is described once. `submitting.py` shows, previews, refuses and carries it out from that description."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from typing import Any, TypeVar

from starlette.responses import Response

from planeyard_api.dashboard.context import PageContext
from planeyard_api.dashboard.fields import Field, Kind
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.impact.schemas import Changeable
from planeyard_core.models.base import Document
from planeyard_core.models.merge import patch_between
from planeyard_core.models.requests import WriteOptions
from planeyard_core.models.strict_yaml import write_yaml

Resource = TypeVar("Resource", bound=Changeable)
Run = Callable[[Document, WriteOptions], object]


@dataclass(frozen=True)
class Preview:
    title: str
    lines: Sequence[str]
    is_diff: bool = True

    @classmethod
    def between(cls, title: str, old: Document, new: Document) -> "Preview":
        before, after = (write_yaml([one]).splitlines() if one else [] for one in (old, new))
        return cls(title, list(unified_diff(before, after, lineterm="", n=6))[3:])


@dataclass(frozen=True)
class Form:
    title: str
    button: str
    back: str
    run: Run
    """It makes the change. Unless it returns a response, the browser is led to `back`, which shows `done`."""
    fields: Sequence[Field] = ()
    intro: str = ""
    done: str = ""
    subject: str = ""
    """It tells what the form acts on from others of the same name."""
    warning: str = ""
    refusal: str = ""
    """It says why the present state forbids the change. The form can then not be sent."""
    preview: Callable[[Any], Sequence[Preview]] | None = None
    """It gets what `run` has returned in a dry run."""
    shows_impact: bool = False
    """Only values whose impact has been shown can be sent. In a dry run, `run` must return the service's answer."""
    shows_secret: bool = False
    """`run` returns a page with a secret, which sending the same form again must not bring back."""
    etag: str = ""
    is_patch: bool = False
    """`run` gets a merge patch of what the user changed, so that nobody else's change is undone."""
    is_dangerous: bool = False
    input_of: Callable[[str], str] = str
    """It turns the path of an error into the name of its input, for a form whose inputs have other names."""
    variants: Mapping[str, str] = field(default_factory=dict)
    """It maps labels to the other forms that this one can be swapped for, and to an empty path for itself."""


def refusal_of(run: Run) -> str:
    """Tries a change that needs no input, so that its form can say at once if the present state forbids it."""
    try:
        run({}, WriteOptions(dry_run=True))
    except WrongStateError as error:
        return error.message
    return ""


def confirmed_by_name(noun: str, name: str, run: Run) -> tuple[Run, Field]:
    """Returns an input for the name, and a `run` that does nothing unless that has been typed."""

    def run_if_named(document: Document, options: WriteOptions) -> object:
        if document.pop("confirm") != name:
            raise InvalidError.at("confirm", f"must be the {noun}'s name, {name}")
        return run(document, options)

    return run_if_named, Field("confirm", f"Type {name} to confirm", required=True)


def deletion_form(noun: str, name: str, back: str, intro: str, run: Run, refusal: str = "") -> Form:
    run_if_named, confirmation = confirmed_by_name(noun, name, run)
    return Form(
        f"Delete the {noun} {name}",
        f"Delete the {noun}",
        back,
        run_if_named,
        [confirmation],
        intro,
        done=f"The {noun} {name} is deleted.",
        refusal=refusal,
        is_dangerous=True,
    )


def secret_page(ctx: PageContext, title: str, secret: str, note: str, back: str) -> Response:
    return ctx.render("shared/secret", title=title, secret=secret, note=note, back=back)


def yaml_editor(
    noun: str,
    name: str,
    back: str,
    intro: str,
    resource: Resource,
    settings_of: Callable[[Resource], Document],
    update: Callable[[Document, WriteOptions], Resource],
    *,
    etag: str,
    secret_key: str = "",
) -> Form:
    """`update` takes a merge patch of the settings."""
    settings = settings_of(resource)

    def run(document: Document, options: WriteOptions) -> Resource:
        return update(patch_between(settings, document["settings"]), options)

    def preview(edited: Resource) -> list[Preview]:
        return [Preview.between("Changes", settings, settings_of(edited))]

    editor = Field(
        "settings", "Settings", Kind.YAML, settings, required=True, is_whole_request=True, secret_key=secret_key
    )
    return Form(
        f"Edit the {noun} {name}",
        "Apply",
        back,
        run,
        [editor],
        intro,
        f"The {noun} {name} is saved.",
        preview=preview,
        shows_impact=True,
        etag=etag,
    )
