import ast
from unittest.mock import patch

from planeyard_core.spec.upstream import embedded


def test_building_a_type_parses_no_python_source():
    embedded._model.cache_clear()

    with patch.object(ast, "parse", wraps=ast.parse) as parse:
        checked = embedded.Embedded("Container")._check({"name": "side", "image": "busybox"})

    assert (checked, parse.call_count) == ({"name": "side", "image": "busybox"}, 0)
