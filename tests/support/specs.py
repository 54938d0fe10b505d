"""Short ways to write specs, and specs of the main shapes."""

from typing import Any

from planeyard_core.models.base import Document

BUSYBOX = "docker.io/library/busybox:1.35"
RESTRICTED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def deployment(**fields: Any) -> Document:
    return {"controlPlane": {"deployment": fields}}


def service(**fields: Any) -> Document:
    return {"controlPlane": {"service": fields}}


def network(**fields: Any) -> Document:
    return {"networkProfile": fields}


def addons(**fields: Any) -> Document:
    return {"addons": fields}


def version(name: str) -> Document:
    return {"kubernetes": {"version": name}}


def kubelet_patches(*patches: Document) -> Document:
    return {"kubernetes": {"kubelet": {"configurationJSONPatches": list(patches)}}}


def container_of(workload: Document) -> Document:
    return dict(workload["spec"]["template"]["spec"]["containers"][0])


def refusing_policy(name: str, group: str, plural: str, operations: list[str], **validation: str) -> list[Document]:
    """A ValidatingAdmissionPolicy and its binding."""
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [plural], "operations": operations}
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false", **validation}]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return [
        head | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    ]


def failing_hook(url: str, **fields: Any) -> Document:
    hook = {
        "name": "limits.example.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": url},
        "rules": [
            {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["resourcequotas"]}
        ],
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    return head | {"metadata": {"name": "owners"}, "webhooks": [hook | fields]}


def sidecar(name: str = "side", **fields: Any) -> Document:
    return {"name": name, "image": BUSYBOX, "securityContext": RESTRICTED} | fields


def resource(name: str, spec: Document | None = None, **metadata: Any) -> Document:
    head = {"apiVersion": "kamaji.clastix.io/v1alpha1", "kind": "TenantControlPlane"}
    return head | {"metadata": {"name": name, **metadata}, "spec": spec or {}}


def _metadata(place: str) -> Document:
    return {"labels": {"place": place}, "annotations": {"example.com/note": f"for the {place}"}}


ASLEEP = deployment(replicas=0)

NODE_PORT = service(serviceType="NodePort", additionalPorts=[{"name": "dns", "port": 53, "protocol": "UDP"}]) | network(
    address="192.0.2.1", advertiseAddress="198.51.100.1", port=30443, allowAddressAsExternalIP=True
)

INGRESS = {
    "controlPlane": {
        "service": {"serviceType": "LoadBalancer", "allocateLoadBalancerNodePorts": False},
        "ingress": {
            "hostname": "api.example.test:443",
            "ingressClassName": "edge",
            "additionalMetadata": _metadata("ingress"),
        },
    },
    **network(loadBalancerClass="example.com/lb", loadBalancerSourceRanges=["192.0.2.0/24"], certSANs=["*.b.test"]),
}

DUAL_STACK_GATEWAY = {
    "controlPlane": {
        "gateway": {
            "hostname": "{id}.example.test",
            "parentRefs": [{"name": "edge", "namespace": "gateways", "sectionName": "tls"}],
            "additionalMetadata": _metadata("route"),
        }
    },
    **network(
        address="fd00::10", serviceCidrs=["fd00:96::/108", "10.96.0.0/16"], podCidrs=["fd00:244::/56", "10.244.0.0/16"]
    ),
}

ALL_ADDONS = addons(coreDNS={}, kubeProxy={}, konnectivity={})

FILES = {
    "configMaps": {"policy": {"data": {"policy.yaml": "rules: []"}, "binaryData": {"blob": "AAE="}}},
    "secrets": {"login": {"stringData": {"password": "hunter2"}}},
}

EXTENDED = {
    "kubernetes": {"admissionControllers": ["AlwaysPullImages"], "kubelet": {"preferredAddressTypes": ["Hostname"]}},
    "controlPlane": {
        "service": {
            "additionalMetadata": _metadata("service"),
            "additionalPorts": [
                {"name": "by-name", "port": 80, "targetPort": "web", "appProtocol": "http"},
                {"name": "by-number", "port": 81, "targetPort": 8080},
            ],
        },
        "deployment": {
            "replicas": 3,
            "registrySettings": {"registry": "mirror.example.test/k8s", "tagSuffix": "-fips"},
            "strategy": {"rollingUpdate": {"maxSurge": 0}},
            "nodeSelector": {"pool": "planes"},
            "runtimeClassName": "sandboxed",
            "tolerations": [{"key": "planes", "operator": "Exists"}],
            "affinity": {
                "nodeAffinity": {
                    "preferredDuringSchedulingIgnoredDuringExecution": [
                        {"weight": 1, "preference": {"matchExpressions": [{"key": "fast", "operator": "Exists"}]}}
                    ]
                }
            },
            "topologySpreadConstraints": [
                {"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            ],
            "automountServiceAccountToken": True,
            "serviceAccountName": "planes",
            "podSecurityContext": {"runAsUser": 1000},
            "containerSecurityContexts": {"scheduler": {"readOnlyRootFilesystem": False}},
            "additionalMetadata": _metadata("deployment"),
            "podAdditionalMetadata": _metadata("pod"),
            "additionalInitContainers": [sidecar("prepare", command=["true"], env=[], resources={})],
            "additionalContainers": [
                sidecar(
                    ports=[{"name": "web", "containerPort": 8080}],
                    envFrom=[{"secretRef": {"name": "login"}}],
                    volumeMounts=[{"name": "scratch", "mountPath": "/scratch", "readOnly": False}],
                )
            ],
            "additionalVolumes": [
                {"name": "policy", "configMap": {"name": "policy"}},
                {"name": "scratch", "emptyDir": {}},
            ],
            "additionalVolumeMounts": {
                "apiServer": [{"name": "policy", "mountPath": "/etc/audit"}],
                "controllerManager": [{"name": "scratch", "mountPath": "/scratch"}],
                "scheduler": [{"name": "scratch", "mountPath": "/tmp"}],
            },
            "resources": {"apiServer": {"requests": {"cpu": 0.5}, "limits": {"cpu": 2, "memory": "1024Mi"}}},
            "extraArgs": {
                "apiServer": ["--audit-policy-file=/etc/audit/policy.yaml", "--audit-log-path=/var/log/audit/log"],
                "controllerManager": ["--cluster-name=other"],
                "scheduler": ["-v=2"],
            },
            "probes": {"liveness": {"timeoutSeconds": 9}, "apiServer": {"startup": {"failureThreshold": 99}}},
        },
    },
}
