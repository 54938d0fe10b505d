"""A form's inputs are named by the paths of the API's fields, so a field's error can be shown beside its input."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.documents import load_documents
from planeyard_core.models.strict_yaml import write_yaml


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    CHOICE = "choice"
    PROJECT = "project"
    """It is a text input that suggests the names of projects."""
    CHECK = "check"
    CHECKS = "checks"
    """It has a check box for each choice, and gives a list."""
    YES_OR_NO = "yes-or-no"
    """Unlike a check box, it can be left unanswered."""
    WORDS = "words"
    LINES = "lines"
    """Each line is one item of a list, so an item can have spaces."""
    MULTILINE = "multiline"
    LABELS = "labels"
    YAML = "yaml"


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind = Kind.TEXT
    value: object = None
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """It maps each value to its label."""
    required: bool = False
    folded: bool = False
    is_whole_request: bool = False
    """The input holds the whole request, so every error is shown beside it."""
    heading: str = ""
    """It begins a group of inputs."""
    is_secret: bool = False
    """The text is never shown again, and is not trimmed."""
    in_base64: bool = False
    """The service wants the text in base64."""
    secret_key: str = ""
    """YAML with this key is refused and not shown again, since the key's value is a secret."""

    @property
    def initial_text(self) -> str:
        if self.kind == Kind.YES_OR_NO and self.value is not None:
            return str(self.value).lower()
        if self.value is None or self.value is False or self.value == {}:
            return ""
        if isinstance(self.value, dict):
            is_yaml = self.kind == Kind.YAML
            return write_yaml([self.value]) if is_yaml else " ".join(f"{k}={v}" for k, v in self.value.items())
        separator = "\n" if self.kind == Kind.LINES else " "
        return separator.join(self.value) if isinstance(self.value, list) else str(self.value)

    def options(self, text: str) -> Mapping[str, str]:
        """Returns the choices, and what the input holds beyond them, which would otherwise be changed unseen."""
        held = text.split() if self.kind == Kind.CHECKS else [text]
        return {**self.choices, **{value: value for value in held if value and value not in self.choices}}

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
            case Kind.YAML if self._has_secret_key(text):
                raise InvalidError.at(self.name, f"cannot have `{self.secret_key}`, so your text was dropped")
            case Kind.CHECKS:
                # The boxes come in the order of the page, which must not count as a change of the list.
                before = [word for word in self.initial_text.split() if word in words]
                return list(dict.fromkeys([*before, *words]))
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
        if not (self.is_secret or self.kind == Kind.MULTILINE):
            text = text.strip()
        return b64encode(text.encode()).decode() if self.in_base64 else text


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


def field_at(path: str, fields: Sequence[Field], posted: Mapping[str, str]) -> Field | None:
    """Returns the input that an error belongs to: the one that the value was typed into, or else is missing from."""
    above = sorted(
        (one for one in fields if one.is_whole_request or _is_within(path, one.name)), key=lambda one: -len(one.name)
    )
    below = [one for one in fields if _is_within(one.name, path) and one not in above]
    below.sort(key=lambda one: not posted.get(one.name))
    plain = [one for one in above if one.kind != Kind.YAML]
    last_key = re.escape(re.sub(r"\[\d+]", "", path).rpartition(".")[2])
    typed = [one for one in plain if posted.get(one.name, "").strip()]
    in_yaml = [one for one in above if re.search(rf"""\b{last_key}["']?\s*:""", posted.get(one.name, ""))]
    return next(iter([*typed, *in_yaml, *plain, *(one for one in above if one.name == path), *below, *above]), None)


def _is_within(path: str, parent: str) -> bool:
    return path == parent or path.startswith((f"{parent}.", f"{parent}["))


def _place(document: Document, path: str, value: object) -> None:
    *parents, last = path.split(".")
    for key in parents:
        if not isinstance(document := document.setdefault(key, {}), dict):
            raise InvalidError.at(path, f"cannot be given, since `{key}` in the YAML is not an object")
    if document.setdefault(last, value) != value:
        raise InvalidError.at(path, "is given another value in the YAML")
