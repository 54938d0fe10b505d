"""A form's inputs are named by the paths of the API's fields, so a field's error can be shown beside its input."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.documents import load_documents
from planeyard_core.models.strict_yaml import write_yaml
from planeyard_core.rollouts.windows import MaintenanceWindow


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    CHOICE = "choice"
    CHECK = "check"
    YES_OR_NO = "yes-or-no"
    """Unlike a check box, it can be left unanswered."""
    WORDS = "words"
    LINES = "lines"
    """Each line is one item of a list, so an item can have spaces."""
    MULTILINE = "multiline"
    LABELS = "labels"
    YAML = "yaml"
    CONTENT = "content"
    """The text goes to the service in base64."""
    SECRET = "secret"
    """The text goes to the service in base64, and is never shown again."""
    SECRET_FILE = "secret-file"
    """The lines go to the service as they are, and are never shown again."""


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind = Kind.TEXT
    value: object = None
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """It maps each value to its label. A text input shows the values as suggestions."""
    required: bool = False
    folded: bool = False
    is_whole_request: bool = False
    """The input holds the whole request, so every error is shown beside it."""
    heading: str = ""
    """It begins a group of inputs."""
    secret_key: str = ""
    """YAML with this key is refused and not shown again, since the key's value is a secret."""

    @property
    def is_secret(self) -> bool:
        return self.kind in (Kind.SECRET, Kind.SECRET_FILE)

    @property
    def initial_text(self) -> str:
        if self.value is None or self.value is False or self.value == {}:
            return ""
        if isinstance(self.value, dict):
            is_yaml = self.kind == Kind.YAML
            return write_yaml([self.value]) if is_yaml else " ".join(f"{k}={v}" for k, v in self.value.items())
        separator = "\n" if self.kind == Kind.LINES else " "
        return separator.join(self.value) if isinstance(self.value, list) else str(self.value)

    def covers(self, path: str) -> bool:
        return self.is_whole_request or path == self.name or path.startswith((f"{self.name}.", f"{self.name}["))

    def echo(self, text: str) -> str:
        """Returns what the input holds when its form is shown again."""
        return "" if self.is_secret else self.initial_text if self._has_secret_key(text) else text

    def _has_secret_key(self, text: str) -> bool:
        return bool(self.secret_key and re.search(rf"""(?m)(^|[{{,])[ \t]*["']?{self.secret_key}["']?\s*:""", text))

    def read(self, text: str) -> object:
        """Parses the posted text, and returns None if the input was left empty."""
        if self.kind == Kind.CHECK:
            return bool(text)
        if not text.strip():
            if self.required:
                raise InvalidError.at(self.name, "is required")
            return None
        words = text.replace(",", " ").split()
        match self.kind:
            case Kind.NUMBER if not re.fullmatch("-?[0-9]{1,12}", text.strip()):
                raise InvalidError.at(self.name, "must be a whole number")
            case Kind.NUMBER:
                return int(text)
            case Kind.YES_OR_NO if text not in ("true", "false"):
                raise InvalidError.at(self.name, "must be true or false")
            case Kind.YES_OR_NO:
                return text == "true"
            case Kind.SECRET_FILE | Kind.MULTILINE:
                return text
            case Kind.YAML if self._has_secret_key(text):
                raise InvalidError.at(self.name, f"cannot have `{self.secret_key}`, so your text was dropped")
            case Kind.WORDS:
                return words
            case Kind.LINES:
                return list(filter(None, map(str.strip, text.splitlines())))
            case Kind.LABELS:
                labels = {key: value for key, equals, value in (word.partition("=") for word in words) if equals}
                if len(labels) != len(words):
                    raise InvalidError.at(self.name, "must be key=value pairs, each key once")
                return labels
            case Kind.YAML:
                first, *others = load_documents(text.encode(), self.name) or [{}]
                if others or not isinstance(first, dict):
                    raise InvalidError.at(self.name, "must be one YAML object, with lines like `name: value`")
                return first
            case Kind.CONTENT | Kind.SECRET:
                return b64encode(text.encode()).decode()
        return text.strip()


def choices_of(names: Iterable[str], none: str = "") -> dict[str, str]:
    """Labels each choice with its own name. `none`, if given, labels an empty choice that comes first."""
    return ({"": none} if none else {}) | {name: name for name in names}


def ttl_field(value: int | None, none: str = "") -> Field:
    hours = {"1 hour": 1, "1 day": 24, "7 days": 7 * 24, "30 days": 30 * 24, "1 year": 365 * 24}
    choices = choices_of((), none) | {str(count * 3600): label for label, count in hours.items()}
    return Field("ttlSeconds", "Expires after", Kind.NUMBER, value, choices=choices)


def yes_or_no(unanswered: str) -> dict[str, str]:
    return {"": unanswered, "true": "Yes", "false": "No"}


def window_fields(window: MaintenanceWindow | None, hint: str, *, folded: bool = False) -> list[Field]:
    shown, heading = window.model_dump() if window else {}, {"start": "Maintenance window"}
    return [
        Field(
            f"maintenanceWindow.{name}",
            label,
            kind,
            shown.get(name),
            about,
            folded=folded,
            heading=heading.get(name, ""),
        )
        for name, label, kind, about in (
            ("start", "Opens at", Kind.TEXT, f"Such as 02:30. {hint}"),
            ("timeZone", "Time zone", Kind.TEXT, "Such as Europe/Berlin or UTC."),
            ("days", "Days", Kind.WORDS, "Such as Sat Sun. Unless given, every day."),
            ("durationMinutes", "Minutes that it stays open", Kind.NUMBER, "Unless given, 240."),
        )
    ]


def document_of(fields: Sequence[Field], posted: Mapping[str, str]) -> Document:
    """Builds the API's request from the posted inputs, leaving out the empty ones."""
    document: Document = {}
    faults: list[FieldError] = []
    # `spec` comes before `spec.driver`, which goes into it.
    for one in sorted(fields, key=lambda one: one.name):
        try:
            if (value := one.read(posted.get(one.name, ""))) is not None:
                _place(document, one.name, value)
        except InvalidError as error:
            faults += error.errors
    if faults:
        raise InvalidError.of(faults)
    return document


def _place(document: Document, path: str, value: object) -> None:
    *parents, last = path.split(".")
    for key in parents:
        if not isinstance(document := document.setdefault(key, {}), dict):
            raise InvalidError.at(path, f"cannot be given, since `{key}` in the YAML is not an object")
    if document.setdefault(last, value) != value:
        raise InvalidError.at(path, "is given another value in the YAML")
