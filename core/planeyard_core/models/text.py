"""Defines the shapes of text that callers may send. Each has a pattern for schemas and a message for people."""

import ipaddress
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field, GetCoreSchemaHandler, GetJsonSchemaHandler, StrictStr
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from planeyard_core.network import family_of


@dataclass(frozen=True)
class Shape:
    pattern: str
    max_length: int
    described: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        text = core_schema.str_schema(max_length=self.max_length, strict=True)
        return core_schema.no_info_after_validator_function(self._check, text)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(schema) | {"pattern": f"^({self.pattern})$"}

    def _check(self, value: str) -> str:
        if not re.fullmatch(self.pattern, value):
            raise ValueError(f"must be {self.described}")
        return value


def _network(value: str) -> str:
    try:
        if "/" in value and "%" not in value:
            return str(ipaddress.ip_network(value))
    except ValueError:
        pass
    raise ValueError("must be a range that starts at its first address, such as 10.96.0.0/16 or fd00:96::/108")


def _source_range(value: str) -> str:
    try:
        if "/" in value and "%" not in value:
            return str(ipaddress.ip_network(value.strip(), strict=False))
    except ValueError:
        pass
    raise ValueError("must be a range, such as 192.0.2.0/24")


def _address(value: str) -> str:
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        raise ValueError("must be an IP address, with no port and no brackets") from None
    if "%" in value or getattr(address, "ipv4_mapped", None):
        raise ValueError("must be a plain IPv4 or IPv6 address")
    if address.is_unspecified or address.is_loopback or address.is_link_local or address.is_multicast:
        raise ValueError("must be an address that other machines can reach")
    return str(address)


def _route_host(value: str) -> str:
    host, colon, port = value.replace("{id}", "id").partition(":")
    if len(host) > 253 or not re.fullmatch(_DNS_NAME, host) or host.rpartition(".")[2].isdigit():
        raise ValueError("must be a lower-case DNS name, with no scheme and no wildcard, and may end in :port")
    if colon and not (re.fullmatch("[1-9][0-9]{0,4}", port) and int(port) <= 65535):
        raise ValueError("must end in a port from 1 to 65535, or in no port")
    return value


def _endpoint(value: str) -> str:
    host, _, port = value.rpartition(":")
    if not 1 <= int(port) <= 65535:
        raise ValueError("must end in a port from 1 to 65535")
    if host.startswith("[") and family_of(host[1:-1]) != 6:
        raise ValueError("must have an IPv6 address between its brackets")
    return value


def _base64(value: str) -> str:
    try:
        return b64encode(b64decode("".join(value.split()), validate=True)).decode()
    except ValueError:
        raise ValueError("must be base64") from None


def is_dns_label(text: str) -> bool:
    return bool(re.fullmatch(_DNS_LABEL, text))


def is_port_name(text: str) -> bool:
    return len(text) <= 15 and bool(re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", text) and re.search("[a-z]", text))


def _subject_name(value: str) -> str:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        if re.fullmatch(rf"(\*\.)?{_DNS_NAME}", value, re.IGNORECASE | re.ASCII):
            return value
    else:
        if "%" not in value:
            return value
    raise ValueError("must be an IP address, a DNS name, or a wildcard such as *.example.com")


_DNS_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_DNS_NAME = rf"{_DNS_LABEL}(\.{_DNS_LABEL})*"
_LABEL_PART = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_RULE = "at most 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit"
_IMAGE_PART = "[a-z0-9]+([-._]+[a-z0-9]+)*"
_TAG = "[A-Za-z0-9_][-A-Za-z0-9_.]*"
_NUMBER = "(0|[1-9][0-9]{0,3})"

Name = Annotated[
    str,
    Shape(
        "[a-z]([-a-z0-9]*[a-z0-9])?",
        63,
        "lower-case letters, digits and '-', starting with a letter and ending with a letter or digit",
    ),
]
OneLine = Annotated[str, Shape(r"[^\x00-\x1f\x7f]+", 255, "one line of text, not empty")]
LabelKey = Annotated[str, Shape(f"({_DNS_NAME}/)?{_LABEL_PART}", 317, f"an optional DNS prefix and {_LABEL_RULE}")]
LabelValue = Annotated[str, Shape(f"({_LABEL_PART})?", 63, _LABEL_RULE)]
Labels = Annotated[dict[LabelKey, LabelValue], Field(max_length=64)]
Domain = Annotated[str, Shape(rf"{_DNS_LABEL}(\.{_DNS_LABEL})+", 200, "a lower-case DNS name with a dot")]
HostPort = Annotated[
    str,
    Shape(rf"({_DNS_NAME}\.?|\[[0-9a-fA-F:]+\]):[0-9]{{1,5}}", 261, "host:port, with no scheme"),
    AfterValidator(_endpoint),
]
SubjectName = Annotated[str, Field(max_length=253), AfterValidator(_subject_name)]
Cidr = Annotated[str, Field(max_length=49), AfterValidator(_network)]
SourceRange = Annotated[str, Field(max_length=49), AfterValidator(_source_range)]
IpAddress = Annotated[str, Field(max_length=45), AfterValidator(_address)]
RouteHost = Annotated[str, Field(max_length=259), AfterValidator(_route_host)]
DnsLabel = Annotated[str, Shape(_DNS_LABEL, 63, "a DNS label: lower-case letters, digits and '-'")]
ObjectName = Annotated[str, Shape(_DNS_NAME, 253, "lower-case letters, digits, '-' and '.'")]
StoreName = Annotated[str, Shape(_DNS_NAME, 63, "lower-case letters, digits, '-' and '.'")]
StorageName = Annotated[
    str, Shape("[-_A-Za-z0-9][-_.A-Za-z0-9]*", 255, "letters, digits, '_', '-' and '.', and not start with '.'")
]
DatabaseName = Annotated[str, Shape("[-_A-Za-z0-9]+", 63, "letters, digits, '_' and '-'")]
Annotations = Annotated[dict[LabelKey, StrictStr], Field(max_length=64)]
Argument = Annotated[str, Shape(r"[^\x00-\x1f\x7f]+", 4096, "one line of text, not empty")]
Base64 = Annotated[StrictStr, AfterValidator(_base64)]
Version = Annotated[
    str,
    Shape(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}", 15, "a three-part version, such as v1.37.3"),
    AfterValidator(lambda version: "v" + version.removeprefix("v")),
]
VersionOrMinor = Annotated[
    str,
    Shape(rf"v?{_NUMBER}\.{_NUMBER}(\.{_NUMBER})?", 15, "a version or a minor, such as v1.37.3 or v1.37"),
    AfterValidator(lambda version: "v" + version.removeprefix("v")),
]
Registry = Annotated[
    str, Shape(f"{_DNS_NAME}(:[0-9]{{1,5}})?(/{_IMAGE_PART})*", 255, "a registry host, with no scheme")
]
ImageName = Annotated[str, Shape(f"{_IMAGE_PART}(/{_IMAGE_PART})*", 128, "an image name, with no tag")]
TagSuffix = Annotated[str, Shape("[-A-Za-z0-9_.]*", 100, "letters, digits, '-', '_' and '.'")]
Image = Annotated[str, Shape(f"{_DNS_NAME}(:[0-9]{{1,5}})?(/{_IMAGE_PART})*", 255, "an image, with no tag")]
ImageTag = Annotated[str, Shape(_TAG, 128, "an image tag")]
TaggedImage = Annotated[
    str,
    Shape(f"{_DNS_NAME}(:[0-9]{{1,5}})?(/{_IMAGE_PART})*:{_TAG}(@sha256:[0-9a-f]{{64}})?", 400, "an image with a tag"),
]
