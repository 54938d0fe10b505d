"""The shapes of text that callers may send. Each has a pattern for schemas and a message for people."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema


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


def _ipv4_network(value: str) -> str:
    try:
        if "/" in value:
            return str(ipaddress.IPv4Network(value))
    except ValueError:
        pass
    raise ValueError("must be an IPv4 range that starts at its first address, such as 10.96.0.0/16")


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
HostPort = Annotated[str, Shape(rf"({_DNS_NAME}|\[[0-9a-fA-F:]+\]):[0-9]{{1,5}}", 260, "host:port, with no scheme")]
SubjectName = Annotated[str, Field(max_length=253), AfterValidator(_subject_name)]
Ipv4Range = Annotated[str, Field(max_length=18), AfterValidator(_ipv4_network)]
Version = Annotated[
    str,
    Shape(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}", 15, "a three-part version, such as v1.34.3"),
    AfterValidator(lambda version: "v" + version.removeprefix("v")),
]
Registry = Annotated[
    str, Shape(f"{_DNS_NAME}(:[0-9]{{1,5}})?(/{_IMAGE_PART})*", 255, "a registry host, with no scheme")
]
ImageName = Annotated[str, Shape(f"{_IMAGE_PART}(/{_IMAGE_PART})*", 128, "an image name, with no tag")]
TagSuffix = Annotated[str, Shape("[-A-Za-z0-9_.]*", 100, "letters, digits, '-', '_' and '.'")]
