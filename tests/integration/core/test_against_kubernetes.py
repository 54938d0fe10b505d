"""What the API checks by itself, compared with what a real API server does."""

import json

import pytest

from planeyard_core.models import embedded, node_config_types
from planeyard_core.models.rules import spec_faults
from planeyard_core.models.spec.security import PodSecurity
from planeyard_worker.kube import kinds
from planeyard_worker.kube.connect import management_client
from planeyard_worker.kube.errors import RefusedError
from scripts.kubernetes_types import read_types
from scripts.node_config_types import read_types as read_node_config_types
from tests.support.rendering import render
from tests.support.specs import RESTRICTED, deployment, sidecar
from tests.support.waiting import until

SHARED = [
    {"runAsUser": 0},
    {"runAsUser": 1000},
    {"runAsNonRoot": False},
    {"seccompProfile": {"type": "Unconfined"}},
    {"seccompProfile": {"type": "Localhost", "localhostProfile": "a"}},
    {"appArmorProfile": {"type": "Unconfined"}},
    {"seLinuxOptions": {"type": "spc_t"}},
    {"seLinuxOptions": {"type": "container_engine_t", "level": "s0"}},
    {"seLinuxOptions": {"user": "root"}},
]
CONTEXTS = [
    *SHARED,
    {},
    {"privileged": True, "allowPrivilegeEscalation": True},
    {"allowPrivilegeEscalation": True},
    {"capabilities": {"drop": ["NET_RAW"]}},
    *({"capabilities": {"drop": ["ALL"], "add": [name]}} for name in ("NET_BIND_SERVICE", "CHOWN", "NET_ADMIN")),
]
VOLUMES = [
    {"emptyDir": {}},
    {"hostPath": {"path": "/a"}},
    {"nfs": {"server": "a", "path": "/a"}},
    {"persistentVolumeClaim": {"claimName": "a"}},
]
SPECS = [
    *(deployment(podSecurityContext=context) for context in SHARED),
    *(deployment(additionalContainers=[sidecar(securityContext=RESTRICTED | context)]) for context in CONTEXTS),
    *(deployment(containerSecurityContexts={"apiServer": context}) for context in CONTEXTS),
    *(deployment(additionalVolumes=[{"name": "v"} | volume]) for volume in VOLUMES),
    *(
        deployment(podSecurityContext={"sysctls": [{"name": name, "value": "1"}]})
        for name in ("net.ipv4.tcp_keepalive_time", "net.core.somaxconn")
    ),
    deployment(containerSecurityContexts={"scheduler": {"privileged": True}}),
    deployment(additionalInitContainers=[{"name": "plain", "image": "a"}]),
    deployment(additionalContainers=[sidecar(ports=[{"containerPort": 80, "hostPort": 80}])]),
    deployment(additionalContainers=[sidecar(livenessProbe={"tcpSocket": {"host": "a.test", "port": 80}})]),
    deployment(
        podAdditionalMetadata={
            "annotations": {"container.apparmor.security.beta.kubernetes.io/kube-scheduler": "unconfined"}
        }
    ),
]


def test_the_embedded_types_are_those_that_the_api_server_publishes(installation):
    assert json.loads(embedded.TYPES_FILE.read_text()) == read_types(installation.sandbox.kubeconfig)


@pytest.mark.parametrize("level", PodSecurity)
def test_a_spec_is_refused_exactly_if_pod_security_would_reject_its_pod(installation, name, level):
    installation.kubectl("create", "namespace", name)
    installation.kubectl("label", "namespace", name, f"pod-security.kubernetes.io/enforce={level}")
    until(lambda: installation.within(name).get("serviceaccount/default"), "the namespace is ready")
    cluster = management_client(installation.sandbox.kubeconfig, 1)

    def disagreement(spec):
        rendered = render(spec, level=level)
        ours = list(spec_faults(rendered.blueprint.spec, level))
        pod = rendered.template | {"metadata": rendered.template["metadata"] | {"name": "trial"}}
        try:
            cluster.call("POST", kinds.POD.path(name), pod, query={"dryRun": "All"})
        except RefusedError as error:
            return None if ours and "violates PodSecurity" in str(error) else str(error)
        return ours

    assert [(spec, found) for spec in SPECS if (found := disagreement(spec))] == []
    installation.kubectl("delete", "namespace", name, "--wait=false")


def test_the_fields_of_the_node_programs_are_the_published_ones():
    assert json.loads(node_config_types.TYPES_FILE.read_text()) == read_node_config_types()
