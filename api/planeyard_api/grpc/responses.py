"""Turns models into messages, by passing their fields to the message's constructor.

`json_format.ParseDict` would do it in one call, but it is pure Python. It takes nearly five times as long for a tenant,
which costs `GetTenant` a third of its throughput. So it converts only specs, files and other free-form parts.
"""

import json
import weakref
from collections.abc import Callable
from datetime import date, datetime
from functools import cache, lru_cache, partial
from typing import Any, TypeVar, get_args
from uuid import UUID

from google.protobuf import json_format, message_factory
from google.protobuf.message import Message
from pydantic_core import to_jsonable_python

from planeyard.v1 import spec_pb2
from planeyard_api.grpc.requests import each_port
from planeyard_core.models.base import Document, Model
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import FilesView

AnyMessage = TypeVar("AnyMessage", bound=Message)
_Converter = Callable[[Any, Model], object]

_MAX_CACHED_BYTES = 16 * 1024
# The key is the model's `id()`. Tenants with the same plan and spec share one model, and so one message.
_spec_messages: dict[int, Message] = {}


def to_message(model: Model, kind: type[AnyMessage]) -> AnyMessage:
    return kind(**_arguments(kind.DESCRIPTOR, model))


def _arguments(descriptor: Any, model: Model, _: object = None) -> dict[str, Any]:
    """Most values go to the constructor as they are, and so does None, which it skips."""
    values, given = vars(model), model.model_fields_set
    arguments = values.copy() if values.keys() == given else {attribute: values[attribute] for attribute in given}
    for attribute, name, convert in _conversions(type(model), descriptor):
        if (value := arguments.pop(attribute, None)) is not None:
            arguments[name] = convert(value, model)
    return arguments


@cache
def _conversions(model: type[Model], descriptor: Any) -> list[tuple[str, str, _Converter]]:
    """Lists the attributes that a message has in another form or under another name, each with that name."""
    by_alias, found = {field.json_name: field for field in descriptor.fields}, []
    for attribute, info in model.model_fields.items():
        field = by_alias[info.alias]
        if field.message_type or field.is_repeated:
            found.append((attribute, field.name, _converter(attribute, field)))
        elif field.name != attribute or _needs_text(info.annotation):
            found.append((attribute, field.name, _plain))
    return found


def _needs_text(annotation: object) -> bool:
    return annotation in (UUID, date) or any(map(_needs_text, get_args(annotation)))


def _converter(attribute: str, field: Any) -> _Converter:
    inner = field.message_type

    def by_json(value: Any, model: Model) -> object:
        if isinstance(value, FilesView) and not (value.config_maps or value.secrets):
            return {}
        if field.is_repeated and not value:
            return None
        document = model.model_dump(mode="json", include={attribute}, exclude_unset=True)
        holder = message_factory.GetMessageClass(field.containing_type)()
        return getattr(json_format.ParseDict(document, holder), field.name)

    if field.full_name == "planeyard.v1.Rollout.waves":
        # A wave is a number or a percentage, and only text can hold both.
        return lambda waves, _: list(map(str, waves))
    if inner is None or (inner.GetOptions().map_entry and inner.fields_by_name["value"].message_type is None):
        return _plain
    if inner.name == "Timestamp":
        return _timestamp
    if inner.name == "TenantControlPlaneSpec":
        return _spec
    if inner.file.package != "planeyard.v1" or inner.GetOptions().map_entry or inner.name in ("Files", "DataStoreSpec"):
        return by_json
    if field.is_repeated:
        return lambda items, _: [_arguments(inner, item) for item in items]
    return partial(_arguments, inner)


def _plain(value: object, _: Model) -> object:
    return to_jsonable_python(value)


def _timestamp(value: datetime, _: Model) -> object:
    return {"seconds": int(value.timestamp()), "nanos": value.microsecond * 1000}


def _spec(spec: TenantControlPlaneSpec, _: Model) -> Message:
    if (message := _spec_messages.get(id(spec))) is None:
        text = spec.model_dump_json(exclude_unset=True)
        parse = _parse_spec if len(text) > _MAX_CACHED_BYTES else _parse_spec_cached
        message = _spec_messages[id(spec)] = parse(text)
        weakref.finalize(spec, _spec_messages.pop, id(spec), None)
    return message


def _parse_spec(text: str) -> Message:
    document, message = json.loads(text), spec_pb2.TenantControlPlaneSpec()
    each_port(message.DESCRIPTOR, document, _split_target)
    return json_format.ParseDict(document, message)


_parse_spec_cached = lru_cache(maxsize=256)(_parse_spec)


def _split_target(port: Document) -> None:
    if isinstance(port.get("targetPort"), str):
        port["targetPortName"] = port.pop("targetPort")
