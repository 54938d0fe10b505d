"""Small things that work under Kamaji, and so have to work here."""

import pytest

from planeyard_core.errors import InvalidError
from planeyard_core.spec import reserved
from planeyard_core.spec.old_spellings import Modernized
from planeyard_core.spec.rules import spec_faults
from planeyard_core.spec.security import PodSecurity, container_context
from planeyard_core.workflows.schemas import TIMEOUT_ANNOTATION, TransferOptions
from planeyard_worker.copying.tokens import invalidate_tokens
from planeyard_worker.drivers.records import Record
from tests.support.rendering import effective, render
from tests.support.specs import addons, deployment, network, sidecar

ON_HOST = {
    "additionalVolumes": [{"name": "trail", "hostPath": {"path": "/var/log/trail"}}],
    "additionalVolumeMounts": {"apiServer": [{"name": "trail", "mountPath": "/trail"}]},
}


def context(component, **fields):
    return container_context(effective(deployment(**ON_HOST, **fields)).control_plane.deployment, component)


def test_only_the_container_that_mounts_a_host_path_is_root_and_only_if_no_user_is_chosen():
    root = context(reserved.API_SERVER)

    assert (root["runAsUser"], root["capabilities"]["add"]) == (0, ["DAC_OVERRIDE", "NET_BIND_SERVICE"])
    assert context(reserved.SCHEDULER)["runAsUser"] == 65534
    chosen = context(reserved.API_SERVER, containerSecurityContexts={"apiServer": {"runAsUser": 7}})
    assert (chosen["runAsUser"], chosen["capabilities"]["add"]) == (7, ["NET_BIND_SERVICE"])


@pytest.mark.parametrize(
    ("text", "seconds"), [("1h30m", 5400), ("1.5h", 5400), ("+90s", 90), ("300ms", 1), (".5m", 30), ("0", None)]
)
def test_a_migration_timeout_is_a_duration_of_go(text, seconds):
    assert TransferOptions.from_annotations({TIMEOUT_ANNOTATION: text}).copy_seconds == seconds


@pytest.mark.parametrize("text", ["90", "1d", "-1m", "5 m"])
def test_another_migration_timeout_is_refused(text):
    with pytest.raises(InvalidError, match="must be a duration"):
        TransferOptions.from_annotations({TIMEOUT_ANNOTATION: text})


def test_a_clone_gets_no_working_token_from_a_secret_that_is_not_encrypted():
    token = b"eyJhbGc.eyJzdWI." + b"s" * 60
    account, other = b"kubernetes.io/service-account-token " + token, b"Opaque " + token

    spoilt, kept = invalidate_tokens([Record(b"secrets/a/b", account), Record(b"secrets/a/c", other)], [""])

    assert (token in spoilt.value, len(spoilt.value), kept.value) == (False, len(account), other)


def test_a_range_is_read_from_its_first_address_with_a_warning():
    given = network(podCidr="10.244.0.0/12", serviceCidrs=["10.96.0.1/16", "fd00:96::/108"])

    read = Modernized(given, "a", "b")

    assert read.spec == network(podCidr="10.240.0.0/12", serviceCidrs=["10.96.0.0/16", "fd00:96::/108"])
    assert len(read.warnings) == 2


def test_a_sidecar_can_mount_the_volumes_of_kine_and_konnectivity_whether_or_not_they_run():
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in sorted(reserved.OPTIONAL_VOLUMES)]
    spec = deployment(additionalContainers=[sidecar(volumeMounts=mounts)]) | addons(konnectivity={})

    volumes = {one["name"]: one for one in render(spec).template["spec"]["volumes"]}

    assert list(spec_faults(effective(spec), PodSecurity.PRIVILEGED)) == []
    assert volumes.keys() >= reserved.OPTIONAL_VOLUMES
    assert ("emptyDir" in volumes["kine-certs"], "configMap" in volumes[reserved.EGRESS_VOLUME]) == (True, True)
