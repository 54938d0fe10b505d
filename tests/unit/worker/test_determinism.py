import json
import os
import subprocess
import sys
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from tests.support.rendering import effective, render
from tests.support.strategies import valid_specs

PRINT_MANIFESTS = """
import json, re
from tests.support import rendering, specs
shapes = (specs.EXTENDED, specs.INGRESS, specs.DUAL_STACK_GATEWAY)
tunnel = specs.addons(coreDNS={}, kubeProxy={}, konnectivity={"server": {"extraArgs": ["-v=2", "--b=1", "--a=1"]}})
rendered = [rendering.render(shape | tunnel, files=specs.FILES) for shape in shapes]
text = json.dumps([[one.manifests(), one.inside()] for one in rendered])
print(re.sub("[0-9a-f]{32}", "", text))
"""


def shuffled(value, random):
    if isinstance(value, dict):
        return {key: shuffled(value[key], random) for key in random.sample(sorted(value), len(value))}
    return [shuffled(item, random) for item in value] if isinstance(value, list) else value


@given(valid_specs, st.randoms(use_true_random=True))
def test_the_manifests_depend_on_the_spec_and_not_on_the_order_of_its_keys(spec, random):
    first = render(spec)
    before = json.dumps([first.manifests(), first.secrets, first.inside()], sort_keys=True)

    again = render(shuffled(spec, random), first.leaves)

    assert json.dumps([again.manifests(), again.secrets, again.inside()], sort_keys=True) == before


def test_every_process_renders_the_same():
    def printed(seed):
        env = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.check_output([sys.executable, "-c", PRINT_MANIFESTS], env=env, cwd=Path(__file__).parents[3])

    assert printed("1") == printed("2") == printed("3")


@given(valid_specs)
def test_rendering_leaves_the_spec_as_it_was_since_tenants_share_it(spec):
    before = effective(spec).model_dump_json()

    rendered = render(spec)
    assert rendered.manifests()
    assert rendered.inside()

    assert effective(spec).model_dump_json() == before
