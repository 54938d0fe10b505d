import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planeyard_core.errors import InvalidError
from planeyard_core.models.documents import load_documents, load_json, load_yaml
from planeyard_core.models.strict_yaml import write_yaml

BAD = {
    "bomb": (
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25)),
        "more than 20000 values",
    ),
    "merge bomb": (
        "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 14)),
        "more than 20000 values",
    ),
    "text bomb": (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 10}]", "expands to more than"),
    "many documents": ("---\n" * 200_000, "more than 20000 values"),
    "cycle": ("&a [*a]", "nested more than"),
    "deep": ("[" * 500_000, "nested more than"),
    "deep block": ("- " * 500_000, "nested more than"),
    "deep by alias": ("a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 40)), "nested more"),
    "duplicate": ("a: 1\na: 2", "at line 2, the key 'a' appears twice"),
    "duplicate in JSON": ('{"a": 1, "a": 2}', "appears twice"),
    "tab": ("key: hunter2\n\tb: 1", "at line 2.*not tabs"),
    "fence": ("```yaml\na: 1", "Markdown fence"),
    "no-break space": ("a:\xa0b\nc: d", "no-break space"),
    "python": ("a: !!python/name:os.getcwd", "a tag that JSON lacks"),
    "secret as a tag": ("a: !hunter2", "put it in quotes"),
    "secret as an alias": ("a: *hunter2", "undefined alias"),
    "wrong tag": ("a: !!int hunter2", "cannot be read as int"),
    "map tag": ("a: !!map hunter2", "does not fit"),
    "huge number": ("a: " + "9" * 5000, "cannot be read as int"),
    "infinity": ("a: .inf", "JSON cannot hold"),
    "template": ("a: {{ .Values.a }}", "is this a template?"),
    "NUL": ('a: "\\0"', "NUL"),
    "control character": ("a: hunter2\x01", "control characters"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_yaml_is_refused_without_quoting_it(case):
    text, cause = BAD[case]

    with pytest.raises(InvalidError, match=cause) as refusal:
        load_documents(text.encode(), "file")

    assert "hunter2" not in refusal.value.message


def test_a_number_past_the_range_of_json_is_refused():
    with pytest.raises(InvalidError, match="JSON cannot hold"):
        load_json(b'{"a": 1e999}', "body")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_is_read_as_editors_save_it(encoding):
    text = "---\r\n# note\r\na: &shared {b: é}\r\nc:\r\n  <<: *shared\r\n  b: 2\r\nd: |\r\n  one\r\n  two\r\n---\r\n"

    assert load_yaml(text.encode(encoding), "file") == {"a": {"b": "é"}, "c": {"b": 2}, "d": "one\ntwo\n"}


def test_scalars_are_read_as_kubectl_reads_them():
    text = "date: 2030-01-01\ntime: 12:30\nmode: 0644\nsign: =\n80: port\nflag: yes"

    expected = {"date": "2030-01-01", "time": "12:30", "mode": 420, "sign": "=", "80": "port", "flag": True}
    assert load_yaml(text.encode(), "file") == expected


def test_joined_files_are_read_one_by_one():
    tabbed = json.dumps({"a": "😀"}, indent="\t")

    assert load_documents(f"{tabbed}\n\ufeff{tabbed}".encode(), "file") == [{"a": "😀"}] * 2
    assert load_documents("\ufeffa: 1\n\ufeff---\nb: 2".encode(), "file") == [{"a": 1}, {"b": 2}]


texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")) | st.sampled_from(
    ["y", "1e3", "0o7", "<<", "~", "1_0", " a\n b\n\n", "a\r\nb", "a\n\ufeffb", "12:30"]
)


@given(st.dictionaries(texts, texts | st.integers(0, 2**53) | st.lists(texts), min_size=1))
def test_what_is_written_reads_back(document):
    assert load_yaml(write_yaml([document]).encode(), "file") == document
