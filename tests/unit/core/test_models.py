from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planeyard_core.errors import InvalidError
from planeyard_core.models.conditions import Verdict, update_conditions
from planeyard_core.models.documents import load_yaml
from planeyard_core.models.merge import merge
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_core.models.spec_rules import effective_spec, spec_faults, version_faults
from planeyard_core.models.tenant import TenantCreate


def faults(document):
    with pytest.raises(InvalidError) as refusal:
        TenantCreate.parse({"name": "acme"} | document)
    return dict(refusal.value.errors)


def nested(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


@pytest.mark.parametrize("name", ["", "Acme", "1st", "a_b", "a.b", "a-", "acme\n", "a" * 64, "é", 5, None])
def test_a_name_is_a_dns_label(name):
    assert list(faults({"name": name})) == ["name"]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("kubernetes.version", "1.34"),
        ("kubernetes.version", "v1.34.3 --flag"),
        ("controlPlane.deployment.replicas", "2"),
        ("controlPlane.deployment.replicas", True),
        ("controlPlane.deployment.registrySettings.registry", "https://example.test"),
        ("controlPlane.deployment.registrySettings.apiServerImage", "image:tag"),
        ("controlPlane.deployment.registrySettings.tagSuffix", "$(X)"),
        ("controlPlane.service.serviceType", "ExternalName"),
        ("networkProfile.port", 65536),
        ("networkProfile.clusterDomain", "local"),
        ("networkProfile.serviceCidr", "10.96.0.1/16"),
        ("networkProfile.podCidr", "10.244.0.0"),
        ("networkProfile", []),
    ],
)
def test_a_bad_value_is_named_by_its_path(path, value):
    assert list(faults({"spec": nested(path, value)})) == [f"spec.{path}"]


def test_a_bad_list_item_is_named_by_its_index():
    names = ["ok.test", "*.Ok.test", "fd00::1", "a b", "*.*.test", "fe80::1%eth0", "\u212a.test"]

    found = faults({"spec": {"networkProfile": {"certSANs": names}}})

    assert list(found) == [f"spec.networkProfile.certSANs[{index}]" for index in (3, 4, 5, 6)]


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("external_id", "did you mean 'externalId'?"),
        ("spec.networkProfile.certSans", "did you mean 'certSANs'?"),
        ("spec.controlPlane.deployment.replica", "did you mean 'replicas'?"),
        ("spec.kubernetes.zzz", "known here: version"),
        ("effectiveSpec", "is read-only"),
    ],
)
def test_an_unknown_field_gets_the_nearest_known_name(path, hint):
    assert faults(nested(path, 1))[path].endswith(hint)


def test_a_flood_of_faults_gives_a_short_answer():
    with pytest.raises(InvalidError, match="4999 more") as refusal:
        TenantCreate.parse({"name": "acme"} | {f"{'x' * 150}{number}": 1 for number in range(5000)})

    assert len(refusal.value.errors) == 50
    assert max(len(field) for field, _ in refusal.value.errors) <= 103


def test_a_version_gets_its_v():
    assert TenantControlPlaneSpec.parse({"kubernetes": {"version": "1.34.3"}}).kubernetes.version == "v1.34.3"


@pytest.mark.parametrize(
    ("field", "value"),
    [("port", 10257), ("serviceCidr", "10.96.0.0/29"), ("podCidr", "10.244.0.0/25"), ("podCidr", "10.0.0.0/8")],
)
def test_a_network_that_cannot_work_is_refused(field, value):
    spec = TenantControlPlaneSpec.parse({"networkProfile": {field: value}})

    assert [fault.field for fault in spec_faults(spec)] == [f"spec.networkProfile.{field}"]


@pytest.mark.parametrize(
    ("running", "wanted", "allowed"),
    [
        ("v1.33.4", "v1.33.2", True),
        ("v1.33.4", "v1.34.3", True),
        ("v1.33.4", "v1.35.0", False),
        ("v1.34.3", "v1.33.4", False),
        ("v1.30.0", "v1.30.0", True),
        (None, "v1.35.0", True),
        (None, "v1.30.0", False),
    ],
)
def test_a_version_is_checked_against_the_offer_and_what_ran(running, wanted, allowed):
    assert (not list(version_faults(wanted, ["v1.33.2", "v1.33.4", "v1.34.3", "v1.35.0"], running))) == allowed


def test_the_caller_beats_the_plan_which_beats_the_pinned_defaults():
    defaults = {"networkProfile": {"port": 1, "clusterDomain": "pinned.test", "certSANs": ["default.test"]}}
    plan = {"networkProfile": {"port": 2, "certSANs": ["plan.test"]}}

    network = effective_spec(defaults, plan, {"networkProfile": {"port": 3}}).network_profile

    assert (network.port, network.cert_sans, network.cluster_domain) == (3, ["plan.test"], "pinned.test")


documents = st.dictionaries(
    st.sampled_from("abc"),
    st.recursive(st.none() | st.integers(), lambda inner: st.dictionaries(st.sampled_from("abc"), inner), max_leaves=8),
)


@given(documents, documents)
def test_a_patch_applied_twice_is_applied_once_and_harms_no_argument(target, patch):
    before = deepcopy((target, patch))

    once = merge(target, patch)

    assert merge(once, patch) == once
    assert (target, patch) == before
    assert "None" not in repr(merge({}, patch))


def test_a_conditions_time_moves_only_with_its_status():
    start = datetime(2030, 1, 1, tzinfo=UTC)
    first = update_conditions([], {"A": Verdict(True, "R", ""), "Ready": Verdict(False, "One", "")}, start)

    second = update_conditions(first, {"Ready": Verdict(False, "Two", "")}, start + timedelta(hours=1))
    third = update_conditions(second, {"Ready": Verdict(True, "Three", "")}, start + timedelta(hours=2))

    assert [(c.type, c.reason, c.last_transition_time.hour) for c in second] == [("Ready", "Two", 0), ("A", "R", 0)]
    assert third[0].last_transition_time.hour == 2


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOMB, "more than 20000 values"),
        ("&a [*a]", "nested more than"),
        ("[" * 5000, "nested more than"),
        ("a: 1\na: 2", "appears twice"),
        ("key: hunter2\n\tb: 1", "at line 2"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
    ],
    ids=["bomb", "cycle", "deep", "duplicate", "tab", "tag"],
)
def test_bad_yaml_is_refused_without_quoting_it(text, cause):
    with pytest.raises(InvalidError, match=cause) as refusal:
        load_yaml(text.encode(), "file")

    assert "hunter2" not in refusal.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_is_read_as_editors_save_it(encoding):
    text = "---\r\n# note\r\na: &shared {b: é}\r\nc:\r\n  <<: *shared\r\n  b: 2\r\n"

    assert load_yaml(text.encode(encoding), "file") == {"a": {"b": "é"}, "c": {"b": 2}}
