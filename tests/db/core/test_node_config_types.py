import json

from planeyard_core.spec.upstream import node_config_types
from scripts.node_config_types import read_types
from tests.support.tools import programs


def test_the_fields_of_the_node_programs_are_the_published_ones():
    assert json.loads(node_config_types.TYPES_FILE.read_text()) == read_types(programs())
