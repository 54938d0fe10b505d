"""Reads and writes YAML as JSON values, the way that kubectl does.

The text is measured before anything is built from it, so a bomb costs no more than reading it.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal

import yaml
from yaml.constructor import ConstructorError, SafeConstructor

from planeyard_core.models.base import Document, clip

_TAG = "tag:yaml.org,2002:"
_KEPT_AS_TEXT = ("str", "timestamp", "value")
# These are hints for causes that cannot be seen in an editor, or that come with pasting.
_HINTS = {
    r"(?m)^ *\t": "indent with spaces, not tabs",
    "(?m)^```": "remove the Markdown fence",
    "\xa0": "there is a no-break space here",
}


class TooMuchError(Exception):
    def __init__(self, of: Literal["depth", "values", "text"]) -> None:
        super().__init__(of)
        self.of = of


def read_yaml(text: str, *, depth: int, values: int, characters: int) -> list[Any]:
    """Returns the documents. A ValueError from here quotes none of the text, which may hold a secret key."""
    try:
        _measure(text, _Size(depth, values, characters))
        return list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        if error.problem_mark is None:
            raise ValueError(error.problem) from None
        number = error.problem_mark.line
        near = "\n".join(text.split("\n")[max(number - 1, 0) : number + 1])
        hint = next((f"; {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, near)), "")
        raise ValueError(f"at line {number + 1}, {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        raise ValueError(f"{error.reason}, near byte {error.position}") from None


def write_yaml(documents: list[Document]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**16)


@dataclass
class _Size:
    depth: int = 0
    values: int = 0
    characters: int = 0


def _measure(text: str, limit: _Size) -> None:
    """Raises TooMuchError if the text is over a limit. An alias counts as all that it stands for."""
    total, anchors = _Size(), dict[str, _Size]()
    unclosed: list[tuple[str | None, _Size]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, _Size(0, total.values, total.characters)))
            if event.anchor:
                # An alias to this anchor before its end would make it contain itself, so that counts as too deep.
                anchors[event.anchor] = _Size(limit.depth + 1)
            size = _Size(0, 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            size = _Size(start.depth + 1)
            if anchor:
                anchors[anchor] = _Size(size.depth, total.values - start.values, total.characters - start.characters)
        elif isinstance(event, yaml.ScalarEvent):
            size = _Size(0, 1, len(event.value))
            if event.anchor:
                anchors[event.anchor] = size
        elif isinstance(event, yaml.AliasEvent):
            size = anchors.get(event.anchor or "", _Size())
        else:
            continue
        total.values += size.values
        total.characters += size.characters
        if unclosed:
            unclosed[-1][1].depth = max(unclosed[-1][1].depth, size.depth)
        if len(unclosed) + size.depth > limit.depth:
            raise TooMuchError("depth")
        # Keys are events too, and are not values.
        if total.values > 2 * limit.values:
            raise TooMuchError("values")
        if total.characters > limit.characters:
            raise TooMuchError("text")


class _Loader(yaml.CSafeLoader):
    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._flattened: set[yaml.Node] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Looks for repeated keys first, since merging repeats them on purpose."""
        if node in self._flattened:
            return
        self._flattened.add(node)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ConstructorError(None, None, "a key must be text; is this a template?", key.start_mark)
            if key.tag != f"{_TAG}merge":
                if key.value in seen:
                    problem = f"the key {clip(key.value)!a} appears twice in one object"
                    raise ConstructorError(None, None, problem, key.start_mark)
                seen.add(key.value)
        super().flatten_mapping(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise ConstructorError(None, None, "a value does not fit its tag", node.start_mark)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


def _scalar(loader: _Loader, node: yaml.Node) -> Any:
    text, kind = loader.construct_scalar(node), node.tag.removeprefix(_TAG)  # type: ignore[arg-type]
    # 12:30 is no number to kubectl.
    if kind in _KEPT_AS_TEXT or ":" in text:
        return text
    try:
        if len(text) <= 64:
            return SafeConstructor.yaml_constructors[node.tag](loader, node)
    except (ValueError, KeyError, IndexError):
        pass
    raise ConstructorError(None, None, f"a value cannot be read as {kind}; put it in quotes", node.start_mark)


def _unknown_tag(_: _Loader, node: yaml.Node) -> None:
    raise ConstructorError(None, None, "a value has a tag that JSON lacks; put it in quotes", node.start_mark)


_Loader.yaml_constructors = {
    None: _unknown_tag,
    **{_TAG + kind: _scalar for kind in (*_KEPT_AS_TEXT, "int", "float", "bool")},
    **{_TAG + kind: SafeConstructor.yaml_constructors[_TAG + kind] for kind in ("null", "seq", "map")},
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None
    # kubectl reads more texts as numbers or booleans than this library does, and takes these characters for line ends.
    if re.fullmatch("[yYnN]|[-+.]?[0-9][-+._0-9a-fA-FoOxX]*", text) or re.search("[\x85\u2028\u2029\ufeff]", text):
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar(f"{_TAG}str", text, style)


_Dumper.add_representer(str, _text)
