from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planeyard_core.control_planes.quota import quota_level
from planeyard_core.errors import InvalidError
from planeyard_core.models.conditions import ConditionState, update_conditions
from planeyard_core.models.merge import merge, nested
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.tenants.schemas import TenantCreate


def faults(document):
    with pytest.raises(InvalidError) as refusal:
        TenantCreate.parse({"name": "acme"} | document)
    return dict(refusal.value.errors)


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
        ("networkProfile.address", "api.example.test"),
        ("networkProfile.address", "[fd00::10]"),
        ("networkProfile.advertiseAddress", "127.0.0.1"),
        ("controlPlane.ingress.hostname", "https://api.example.test"),
        ("controlPlane.ingress.hostname", "*.example.test"),
        ("controlPlane.ingress.hostname", "192.0.2.1"),
        ("controlPlane.gateway.hostname", "api.example.test:65536"),
        ("controlPlane.deployment.podSecurityContext.runAsUser", "1000"),
        ("controlPlane.deployment.resources.apiServer.limits.memory", "1GB"),
        ("controlPlane.deployment.strategy.type", "Rolling"),
        ("controlPlane.deployment.probes.apiServer.liveness.periodSeconds", 0),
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
        ("spec.kubernetes.zzz", "known here: version, kubelet, admissionControllers"),
        ("spec.controlPlane.deployment.affinity.nodeAfinity", "did you mean 'nodeAffinity'?"),
        ("spec.deployment", "belongs under controlPlane, as spec.controlPlane.deployment"),
        ("spec.dataStoreOverride", "did you mean 'dataStoreOverrides'?"),
        ("effectiveSpec", "is read-only"),
    ],
)
def test_an_unknown_field_gets_the_nearest_known_name(path, hint):
    assert faults(nested(path, 1))[path].endswith(hint)


def test_a_flood_of_faults_gives_a_short_answer():
    with pytest.raises(InvalidError, match="at least 50 more") as refusal:
        TenantCreate.parse({"name": "acme"} | {f"{'x' * 150}{number}": 1 for number in range(5000)})

    assert len(refusal.value.errors) == 50
    assert max(len(field) for field, _ in refusal.value.errors) <= 103


def test_a_version_gets_its_v():
    assert TenantControlPlaneSpec.parse({"kubernetes": {"version": "1.34.3"}}).kubernetes.version == "v1.34.3"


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
    first = update_conditions(
        [], {"A": ConditionState(True, "R", ""), "Ready": ConditionState(False, "One", "")}, start
    )

    second = update_conditions(first, {"Ready": ConditionState(False, "Two", "")}, start + timedelta(hours=1))
    third = update_conditions(second, {"Ready": ConditionState(True, "Three", "")}, start + timedelta(hours=2))

    assert [(c.type, c.reason, c.last_transition_time.hour) for c in second] == [("Ready", "Two", 0), ("A", "R", 0)]
    assert third[0].last_transition_time.hour == 2


@pytest.mark.parametrize(
    ("used", "level"), [(None, "FINE"), (799, "FINE"), (800, "NEAR"), (1000, "OVER"), (1499, "OVER"), (1500, "STOPPED")]
)
def test_each_level_of_fullness_starts_at_its_share_of_the_quota(used, level):
    assert quota_level(used, "1k").name == level
    assert quota_level(used, None).name == "FINE"
