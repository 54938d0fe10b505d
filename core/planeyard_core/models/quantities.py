"""Parses Kubernetes' resource quantities, such as `250m` and `1Gi`."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import PlainValidator

_SUFFIXES = {
    **{suffix: Decimal(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(r"\+?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})([eE][-+]?[0-9]{1,2}|[a-zA-Z]{0,2})")


def parse_quantity(value: object) -> Decimal:
    if type(value) in (str, int, float) and (match := _QUANTITY.fullmatch(str(value))):
        number, suffix = match.groups()
        if suffix in _SUFFIXES:
            return Decimal(number) * _SUFFIXES[suffix]
        if suffix[-1].isdigit():
            return Decimal(number + suffix)
    raise ValueError("must be a quantity of zero or more, such as 250m, 2 or 512Mi")


def _size(value: object) -> str:
    if not 2**20 <= parse_quantity(value) <= 2**50:
        raise ValueError("must be from 1Mi to 1Pi, such as 512Mi or 2Gi")
    return str(value)


Size = Annotated[str, PlainValidator(_size, json_schema_input_type=str)]
