"""Messages become the JSON that REST takes, so that one set of models validates both."""

from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document, clip, unknown_field
from planeyard_core.models.documents import checked
from planeyard_core.models.merge import at_path, merge


def to_document(message: Message) -> Document:
    if _is_flat(message.DESCRIPTOR):
        # Most reads are like this, and need none of the costly steps below.
        flat: Document = checked({field.json_name: value for field, value in message.ListFields()}, "request")
        return flat
    plain = type(message)()
    plain.CopyFrom(message)
    # `masked_patches` reads the mask instead, because a mask's JSON form cannot hold map keys.
    if "update_mask" in plain.DESCRIPTOR.fields_by_name:
        plain.ClearField("update_mask")
    try:
        document: Document = _whole_numbers(checked(json_format.MessageToDict(plain), "request"))
    except (json_format.Error, ValueError) as error:
        raise InvalidError.at("request", clip(str(error), 200)) from None
    each_port(message.DESCRIPTOR, document, _join_target)
    return document


@cache
def _is_flat(descriptor: Any) -> bool:
    """Returns whether each field has one value, which is the same in JSON."""
    same = (FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BOOL, FieldDescriptor.TYPE_INT32)
    return all(field.type in same and not field.is_repeated for field in descriptor.fields)


def _whole_numbers(value: Any) -> Any:
    """Turns 3.0 back into 3, since a Struct stores every number as a double."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value


def each_port(descriptor: Any, document: Document, convert: Callable[[Document], None]) -> None:
    """`targetPort` is a number or a name in JSON, and so has to be two fields in a message."""
    if descriptor.name == "TenantControlPlaneSpec":
        for port in at_path(document, "controlPlane.service.additionalPorts") or ():
            convert(port)
        return
    for field in descriptor.fields:
        inner, value = field.message_type, document.get(field.json_name)
        if value and inner and inner.file.package == "planeyard.v1" and not inner.GetOptions().map_entry:
            for item in value if field.is_repeated else [value]:
                each_port(inner, item, convert)


def _join_target(port: Document) -> None:
    if "targetPortName" in port:
        port["targetPort"] = port.pop("targetPortName")


def refuse_unknown_fields(message: Message) -> None:
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        raise InvalidError.at("request", "has fields that this server does not know; its protos are older")


def masked_patches(descriptor: Any, values: Document, mask: FieldMask) -> list[Document]:
    """A mask replaces where a merge patch would merge, so the first patch clears and the second sets."""
    if not mask.paths:
        raise InvalidError.at("updateMask", "must name at least one field")
    if len(mask.paths) > 200:
        raise InvalidError.at("updateMask", "can name at most 200 fields")
    clearing: list[Document] = []
    setting: Document = {}
    for path in mask.paths:
        keys = _json_keys(descriptor, checked(path, "updateMask"))
        value: Any = values
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        clearing.append(_nest(keys, None))
        if value is not None:
            setting = merge(setting, _nest(keys, value))
    return [*clearing, setting]


def _json_keys(descriptor: Any, path: str) -> list[str]:
    keys: list[str] = []
    rest = path
    while True:
        name, dot, rest = rest.partition(".")
        # Case and underscores are ignored, since a mask written in JSON turns `certSANs` into `cert_s_a_ns`.
        fields = {field.name.replace("_", ""): field for field in descriptor.fields}
        field = fields.get(name.replace("_", "").lower())
        if field is None:
            known = [field.name for field in descriptor.fields]
            raise InvalidError.at("updateMask", f"'{clip(path)}': {unknown_field(name, known)}")
        keys.append(field.json_name)
        if not dot:
            return keys
        descriptor = field.message_type
        if descriptor and descriptor.GetOptions().map_entry:
            return [*keys, rest.strip("`")]
        if descriptor is None or field.is_repeated or descriptor.file.package != "planeyard.v1":
            raise InvalidError.at("updateMask", f"'{clip(path)}': {field.name} can only be replaced whole")


def _nest(keys: list[str], value: Any) -> Document:
    return {keys[0]: _nest(keys[1:], value) if keys[1:] else value}
