"""What the API checks by itself, compared with what a real API server does."""

import json

import pytest

from planeyard_core.spec.rules import spec_faults
from planeyard_core.spec.security import PodSecurity
from planeyard_core.spec.upstream import embedded
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import RefusedError
from scripts.kubernetes_types import read_types
from tests.support.packaging.helm import rendered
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


def test_the_embedded_types_are_those_that_the_api_server_publishes(cluster):
    assert json.loads(embedded.TYPES_FILE.read_text()) == read_types(cluster.sandbox.kubeconfig)


@pytest.mark.parametrize("level", PodSecurity)
def test_a_spec_is_refused_exactly_if_pod_security_would_reject_its_pod(cluster, name, level):
    cluster.kubectl("create", "namespace", name)
    cluster.kubectl("label", "namespace", name, f"pod-security.kubernetes.io/enforce={level}")
    until(lambda: cluster.within(name).get("serviceaccount/default"), "the namespace is ready")

    def disagreement(spec):
        rendered = render(spec, level=level)
        ours = list(spec_faults(rendered.blueprint.spec, level))
        pod = rendered.template | {"metadata": rendered.template["metadata"] | {"name": "trial"}}
        try:
            cluster.client.call("POST", kinds.POD.path(name), pod, query={"dryRun": "All"})
        except RefusedError as error:
            return None if ours and "violates PodSecurity" in str(error) else str(error)
        return ours

    assert [(spec, found) for spec in SPECS if (found := disagreement(spec))] == []


def test_with_a_kubeconfig_the_chart_asks_for_no_rights_and_is_still_valid(cluster, tmp_path):
    extras = {
        "env": [{"name": "NOTE", "value": 'a: "b"\n{{ c }}'}],
        "volumes": [{"name": "backups", "emptyDir": {}}],
        "volumeMounts": [{"name": "backups", "mountPath": "/backups"}],
    }
    objects = rendered(tmp_path, kubeconfigSecretName="far", tls={"enabled": False}, crds={"install": False}, **extras)

    cluster.kubectl("create", "--dry-run=server", "--filename=-", stdin="".join(map(json.dumps, objects)))
    assert {one["kind"] for one in objects} == {"ConfigMap", "Deployment", "Job", "PodDisruptionBudget", "Service"}
    pods = [one["spec"]["template"]["spec"] for one in objects if "template" in one.get("spec", {})]
    assert {pod["automountServiceAccountToken"] for pod in pods} == {False}
    assert all(extras["env"][0] in pod["containers"][0]["env"] for pod in pods)
