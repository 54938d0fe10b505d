"""Checks Kubernetes' own types inside a spec against the Kubernetes schema. They stay plain JSON.

The schema is a table of types and fields, where `!` marks a required one. `scripts/kubernetes_types.py` reads it from a
real API server, and a test compares the two.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PlainValidator,
    StrictBool,
    StrictStr,
    create_model,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from planeyard_core.models.base import Document, Input
from planeyard_core.models.quantities import parse_quantity
from planeyard_core.spec.upstream.embedded_rules import FIELD_RULES, TYPE_RULES, enforcing

TYPES_FILE = Path(__file__).with_name("kubernetes_types.json")


@dataclass(frozen=True)
class Embedded:
    type_name: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(schema) | {"x-kubernetes-type": self.type_name}

    def _check(self, value: Document) -> Document:
        return _model(self.type_name).model_validate(value).model_dump(mode="json", exclude_none=True)


Affinity = Annotated[Document, Embedded("Affinity")]
Container = Annotated[Document, Embedded("Container")]
DeploymentStrategy = Annotated[Document, Embedded("DeploymentStrategy")]
PodSecurityContext = Annotated[Document, Embedded("PodSecurityContext")]
ResourceRequirements = Annotated[Document, Embedded("ResourceRequirements")]
SecurityContext = Annotated[Document, Embedded("SecurityContext")]
Toleration = Annotated[Document, Embedded("Toleration")]
TopologySpreadConstraint = Annotated[Document, Embedded("TopologySpreadConstraint")]
Volume = Annotated[Document, Embedded("Volume")]
VolumeMount = Annotated[Document, Embedded("VolumeMount")]


def _quantity(value: object) -> object:
    parse_quantity(value)
    # A resource can hold a whole number or text in this place, but no fraction.
    return repr(value) if isinstance(value, float) else value


def _int_or_string(value: object) -> object:
    if type(value) is str or (type(value) is int and abs(value) < 2**31):
        return value
    raise ValueError("must be a whole number or text")


_SCALARS: dict[str, Any] = {
    "any": Any,
    "boolean": StrictBool,
    "string": StrictStr,
    "int32": Annotated[int, Field(strict=True, gt=-(2**31), lt=2**31)],
    # gRPC carries these as doubles.
    "int64": Annotated[int, Field(strict=True, gt=-(2**53), lt=2**53)],
    "quantity": Annotated[Any, PlainValidator(_quantity)],
    "int-or-string": Annotated[Any, PlainValidator(_int_or_string)],
}


@cache
def _types() -> dict[str, dict[str, str]]:
    types: dict[str, dict[str, str]] = json.loads(TYPES_FILE.read_text())
    return types


@cache
def _model(name: str) -> type[Input]:
    fields: dict[str, Any] = {}
    for index, (field, kind) in enumerate(_types()[name].items()):
        annotation, alias = _annotation(kind), field.removesuffix("!")
        required = field != alias
        if rule := FIELD_RULES.get(f"{name}.{alias}") or FIELD_RULES.get(alias):
            annotation = Annotated[annotation, AfterValidator(enforcing(rule))]
        fields[f"field{index}"] = (
            (annotation, Field(alias=alias)) if required else (annotation | None, Field(None, alias=alias))
        )
    return create_model(name, __base__=_Type, **fields)


class _Type(Input):
    # These are built on first use, in any thread. Looking for docstrings would call `ast.parse`, which older releases
    # of Python 3.11 cannot run in two threads at once.
    model_config = ConfigDict(use_attribute_docstrings=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_choices(cls, data: Any) -> Any:
        """Kubernetes takes empty text for a choice that is not made."""
        if not isinstance(data, dict):
            return data
        kinds = _types()[cls.__name__]
        return {key: value for key, value in data.items() if value != "" or not kinds.get(key, "").startswith("enum:")}

    @model_validator(mode="after")
    def _keep_the_types_rule(self) -> Self:
        if rule := TYPE_RULES.get(type(self).__name__):
            enforcing(rule)(self.model_dump(exclude_none=True))
        return self


def _annotation(kind: str) -> Any:
    form, _, inner = kind.partition(":")
    generic: Any = {"list": list, "map": dict, "enum": Literal}.get(form)
    if form == "list":
        return generic[_annotation(inner)]
    if form == "map":
        return generic[str, _annotation(inner)]
    if form == "enum":
        return generic[tuple(inner.split("|"))]
    return _SCALARS.get(kind) or _model(kind)
