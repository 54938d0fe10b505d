"""Reads the JSON and YAML that people write, within limits and without guessing."""

import codecs
import json
import math
import re
from typing import Any, NoReturn

from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document, clip
from planeyard_core.models.strict_yaml import TooMuchError, read_yaml

MAX_DEPTH = 32
MAX_VALUES = 20_000
MAX_TEXT = 2 * 1024 * 1024

# PostgreSQL can store neither NUL nor half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
_TOO_MANY = f"holds more than {MAX_VALUES} values"
_EXCESSES = {"depth": _TOO_DEEP, "values": _TOO_MANY, "text": f"expands to more than {MAX_TEXT} characters"}
_BLANK = re.compile(r"\s*")


def load_json(data: bytes, source: str) -> Any:
    try:
        document = json.loads(data, object_pairs_hook=_unique, parse_constant=_no_constant)
    except RecursionError:
        raise InvalidError.at(source, _TOO_DEEP) from None
    except ValueError as error:
        raise InvalidError.at(source, f"is not valid JSON: {error}") from None
    return checked(document, source)


def load_yaml(data: bytes, source: str) -> Any:
    documents = load_documents(data, source)
    if len(documents) != 1:
        raise InvalidError.at(source, f"must hold one document, and holds {len(documents)}")
    return documents[0]


def load_documents(data: bytes, source: str) -> list[Any]:
    """Reads YAML documents, or JSON values one after another. Empty documents are left out."""
    text = decode_text(data, source)
    try:
        documents = _json_values(text) or read_yaml(text, depth=MAX_DEPTH, values=MAX_VALUES, characters=MAX_TEXT)
    except RecursionError:
        raise InvalidError.at(source, _TOO_DEEP) from None
    except TooMuchError as error:
        raise InvalidError.at(source, _EXCESSES[error.of]) from None
    except ValueError as error:
        raise InvalidError.at(source, f"is not valid YAML or JSON: {error}") from None
    checked(documents, source, depth=0)
    return [document for document in documents if document is not None]


def decode_text(data: bytes, source: str) -> str:
    # PowerShell writes UTF-16 when output is redirected.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8")
    except UnicodeDecodeError as error:
        raise InvalidError.at(source, f"is not UTF-8 text; see byte {error.start}") from None
    # Files joined with `cat` each keep their byte order mark.
    return re.sub("(?m)^\ufeff+", "", text)


def _json_values(text: str) -> list[Any] | None:
    """Returns the values, or None if this is not JSON.

    YAML reads most JSON, but not escaped emoji or several values.
    """
    decoder, values = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_no_constant), []
    text, position = text.strip(), 0
    while position < len(text):
        if text[position] not in "{[":
            return None
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError:
            return None
        values.append(value)
        if len(values) > MAX_VALUES:
            raise TooMuchError("values")
        position = blank.end() if (blank := _BLANK.match(text, position)) else position
    return values


def checked(document: Any, source: str, depth: int = 1) -> Any:
    pending, count = [(document, depth)], 0
    while pending:
        value, depth = pending.pop()
        if isinstance(value, str) and _UNSTORABLE.search(value):
            raise InvalidError.at(source, "contains a NUL character or half a surrogate pair")
        if isinstance(value, float) and not math.isfinite(value):
            raise InvalidError.at(source, "contains a number that JSON cannot hold")
        if isinstance(value, dict | list):
            count += len(value)
            if depth > MAX_DEPTH:
                raise InvalidError.at(source, _TOO_DEEP)
            if count > MAX_VALUES:
                raise InvalidError.at(source, _TOO_MANY)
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
