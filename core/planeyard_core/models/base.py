"""Defines the base of every model, which has camelCase names on the wire and refuses unknown fields."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from itertools import islice
from typing import Any, Self, cast, get_args

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import InitErrorDetails, PydanticCustomError

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.merge import merge

Document = dict[str, Any]

MAX_REQUEST_BYTES = 1024 * 1024

_PLAIN_MESSAGES = {
    "missing": "is required",
    "model_type": "must be an object",
    "model_attributes_type": "must be an object",
    "dict_type": "must be an object",
    "list_type": "must be a list",
    "string_type": "must be text; in YAML, put it in quotes",
    "uuid_parsing": "must be an id (a UUID), not a name",
}


def clip(text: str, limit: int = 100) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def unknown_field(name: str, known: Iterable[str]) -> str:
    spellings = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(clip(name).lower(), spellings, n=1):
        return f"unknown field; did you mean '{spellings[nearest[0]]}'?"
    return f"unknown field; known here: {', '.join(spellings.values()) or 'none'}"


def field_errors(errors: Iterable[Mapping[str, Any]], prefix: str = "") -> list[FieldError]:
    """Turns Pydantic's errors into field paths and causes. The offending values are left out."""
    faults = []
    for error in islice(errors, InvalidError.MAX_LISTED + 1):
        path = prefix
        for part in error["loc"]:
            if isinstance(part, int):
                path += f"[{part}]"
            elif part != "[key]":
                path += f".{clip(part)}"
        faults.append(FieldError(path.removeprefix(".") or "body", _plain_message(error)))
    return faults


def _plain_message(error: Mapping[str, Any]) -> str:
    # The explanation is worked out only now, so that a flood of unknown fields causes few fuzzy searches.
    if explain := error.get("ctx", {}).get("explain"):
        return str(explain())
    return _PLAIN_MESSAGES.get(error["type"]) or str(error["msg"]).removeprefix("Value error, ")


class Model(BaseModel):
    """Something that we produce. Python code builds it by field name."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        extra="forbid",
        frozen=True,
    )

    def document(self) -> Document:
        """Returns the model as JSON, with only the fields that were given."""
        return self.model_dump(mode="json", exclude_unset=True)


class Input(Model):
    """Something that a caller writes. Only the wire names are accepted."""

    model_config = ConfigDict(validate_by_name=False, hide_input_in_errors=True)

    @classmethod
    def parse(cls, document: object, prefix: str = "") -> Self:
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise InvalidError.of(field_errors(error.errors(include_input=False), prefix)) from None

    @classmethod
    def wire_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def explain_unknown(cls, name: str) -> str:
        return unknown_field(name, cls.wire_names())

    @classmethod
    def unknown_removals(cls, patch: Document, prefix: str = "") -> Iterator[FieldError]:
        """Yields each null under an unknown name.

        It would vanish in a merge, so validating the result would not find it.
        """
        types = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
        for name, value in patch.items():
            inner = next(iter(get_args(types.get(name))), types.get(name))
            if name not in types and value is None:
                yield FieldError(prefix + clip(name), cls.explain_unknown(name))
            elif isinstance(value, dict) and isinstance(inner, type) and issubclass(inner, Input):
                yield from inner.unknown_removals(value, f"{prefix}{name}.")

    def patched(self, patches: Iterable["Input"]) -> Self:
        """Returns a copy with these merge patches applied in order."""
        documents = [patch.document() for patch in patches]
        self.refuse_unknown_removals(documents)
        return self.parse(merge(self.document(), *documents))

    @classmethod
    def refuse_unknown_removals(cls, patches: Iterable[Document], prefix: str = "") -> None:
        typos = (fault for patch in patches for fault in cls.unknown_removals(patch, prefix))
        if faults := list(islice(typos, InvalidError.MAX_LISTED)):
            raise InvalidError.of(faults)

    @model_validator(mode="wrap")
    @classmethod
    def _name_the_nearest_field(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(data)
        except ValidationError as error:
            details = []
            # Each enclosing model copies the errors again, so a flood of them is cut off here.
            for fault in error.errors(include_url=False, include_input=False)[: InvalidError.MAX_LISTED + 1]:
                context = fault.get("ctx", {})
                if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
                    context = {"explain": partial(cls.explain_unknown, str(fault["loc"][0]))}
                context = {"explain": context.get("explain"), "message": fault["msg"]}
                kind = PydanticCustomError(cast(Any, fault["type"]), "{message}", context)
                details.append(InitErrorDetails(type=kind, loc=fault["loc"], input=None))
            raise ValidationError.from_exception_data(cls.__name__, details) from None


def explain_read_only(name: str, creation: type[Input], answer: type[Model]) -> str | None:
    """Says why a request cannot set a field that the resource does have, or returns None if it has no such field."""
    if name in creation.wire_names():
        return "cannot be changed"
    return "is read-only" if any(name == field.alias for field in answer.model_fields.values()) else None


def build_models_on_first_use() -> None:
    """Saves memory in a process that uses few of the models. It affects only those that are imported later.

    The API must not call it, since FastAPI then logs a warning for each parameter of a query.
    """
    for base in (Model, Input):
        base.model_config["defer_build"] = True
