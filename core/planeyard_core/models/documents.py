"""Reads the JSON and YAML that people write, within limits and without guessing."""

import json
import re
from typing import Any, NoReturn

import yaml

from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document, clip

MAX_DEPTH = 32
MAX_VALUES = 20_000

# PostgreSQL can store neither NUL nor half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"


def load_json(data: bytes, source: str) -> Any:
    try:
        document = json.loads(data, object_pairs_hook=_unique, parse_constant=_no_constant)
    except RecursionError:
        raise InvalidError.at(source, _TOO_DEEP) from None
    except ValueError as error:
        raise InvalidError.at(source, f"is not valid JSON: {error}") from None
    return checked(document, source)


def load_yaml(data: bytes, source: str) -> Any:
    try:
        document = yaml.load(data, _Loader)
    except RecursionError:
        raise InvalidError.at(source, _TOO_DEEP) from None
    except yaml.MarkedYAMLError as error:
        # The library's own text quotes the line, which may hold a key.
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidError.at(source, f"is not valid YAML{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidError.at(source, f"is not valid YAML: {error}") from None
    return checked(document, source)


def checked(document: Any, source: str) -> Any:
    """Counts values as they are reached, so an alias counts each time that it is used."""
    pending, count = [(document, 1)], 0
    while pending:
        value, depth = pending.pop()
        if isinstance(value, str) and _UNSTORABLE.search(value):
            raise InvalidError.at(source, "contains a NUL character or half a surrogate pair")
        if isinstance(value, dict | list):
            count += len(value)
            if depth > MAX_DEPTH:
                raise InvalidError.at(source, _TOO_DEEP)
            if count > MAX_VALUES:
                raise InvalidError.at(source, f"holds more than {MAX_VALUES} values")
            children = [*value, *value.values()] if isinstance(value, dict) else value
            pending.extend((child, depth + 1) for child in children)
    return document


def _unique(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"the key {clip(key)!a} appears twice in one object")
        document[key] = value
    return document


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        _unique([(key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
        return node
