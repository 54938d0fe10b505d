"""Holds the rules that span several fields of an effective spec. Each yields the faults that it finds."""

import json
from collections.abc import Iterator

from planeyard_core.errors import FieldError
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.reserved import METADATA_DOMAINS
from planeyard_core.spec.rules.access import audit_faults, oidc_faults
from planeyard_core.spec.rules.addons import addon_faults
from planeyard_core.spec.rules.common import repeats
from planeyard_core.spec.rules.flags import flag_faults
from planeyard_core.spec.rules.network import network_faults
from planeyard_core.spec.rules.pod import pod_faults
from planeyard_core.spec.rules.pod_security import pod_security_faults
from planeyard_core.spec.rules.scheduling import scheduling_faults
from planeyard_core.spec.rules.service import service_faults
from planeyard_core.spec.security import PodSecurity

# Kubernetes allows an object's annotations 256 KiB in all, and the object itself 1.5 MiB.
MAX_SPEC_BYTES = 200 * 1024


def spec_faults(spec: TenantControlPlaneSpec, level: PodSecurity) -> Iterator[FieldError]:
    if len(json.dumps(spec.document())) > MAX_SPEC_BYTES:
        yield FieldError("spec", f"is over {MAX_SPEC_BYTES} bytes as JSON; put large content in files")
        return
    deployment = spec.control_plane.deployment
    yield from network_faults(spec)
    yield from service_faults(spec)
    yield from flag_faults(spec)
    yield from pod_faults(spec)
    yield from scheduling_faults(deployment)
    yield from pod_security_faults(spec, level)
    yield from addon_faults(spec)
    yield from oidc_faults(spec)
    yield from audit_faults(spec)
    yield from _metadata_faults(spec)
    for index in repeats(override.resource for override in spec.data_store_overrides):
        yield FieldError(f"spec.dataStoreOverrides[{index}].resource", "is listed twice")


def _metadata_faults(spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    plane = spec.control_plane
    places = {
        "deployment.additionalMetadata": plane.deployment.additional_metadata,
        "deployment.podAdditionalMetadata": plane.deployment.pod_additional_metadata,
        "service.additionalMetadata": plane.service.additional_metadata,
    }
    for name, route in (("ingress", plane.ingress), ("gateway", plane.gateway)):
        if route:
            places[f"{name}.additionalMetadata"] = route.additional_metadata
    for place, metadata in places.items():
        for part, keys in (("labels", metadata.labels), ("annotations", metadata.annotations)):
            for key in keys:
                domain = "." + key.rpartition("/")[0]
                if key == "pod-template-hash" or any(domain.endswith(f".{ours}") for ours in METADATA_DOMAINS):
                    yield FieldError(f"spec.controlPlane.{place}.{part}.{key}", "is reserved; choose another key")
