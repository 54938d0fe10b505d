import pytest

from planeyard_core.errors import InvalidError
from planeyard_core.models.merge import merge
from planeyard_core.spec.rules import spec_faults
from planeyard_core.spec.rules.changes import change_faults, version_faults
from planeyard_core.spec.security import PodSecurity
from tests.support import specs
from tests.support.rendering import TENANT_ID, effective
from tests.support.specs import deployment, network, service, sidecar

SCRATCH = [{"name": "scratch", "emptyDir": {}}]


def faults(spec, level=PodSecurity.RESTRICTED):
    try:
        return dict(spec_faults(effective(spec), level))
    except InvalidError as error:
        return dict(error.errors)


def ports(*given):
    return service(additionalPorts=[{"name": "web", "port": 80} | port for port in given])


def containers(*given):
    return deployment(additionalContainers=list(given), additionalVolumes=SCRATCH)


def mounts(component, *paths):
    given = [{"name": "scratch", "mountPath": path} for path in paths]
    return deployment(additionalVolumes=SCRATCH, additionalVolumeMounts={component: given})


def volume(**source):
    return deployment(additionalVolumes=[{"name": "scratch", **source}])


def flags(*given, component="apiServer"):
    return deployment(extraArgs={component: list(given)})


@pytest.mark.parametrize(
    "spec",
    [
        *({}, specs.NODE_PORT, specs.INGRESS, specs.DUAL_STACK_GATEWAY, specs.EXTENDED),
        network(podCidr="10.0.0.0/8"),
        network(address="", advertiseAddress=None, dnsServiceIPs=[]),
        ports({}, {"name": "quic", "protocol": "UDP"}, {"name": "same", "port": 6443, "protocol": "SCTP"}),
        containers({"name": "kine", "image": "example.test/kine:1"}),
        containers(sidecar(volumeMounts=[{"name": "etc-kubernetes-pki", "mountPath": "/pki"}])),
        mounts("apiServer", "/etc/kubernetes/audit", "/etc/kubernetes/pki/oidc"),
        flags("--bind-address=127.0.0.1", component="scheduler"),
        flags("--kubeconfig=/other", component="controllerManager"),
        flags("--v", "4", "-v=2", "--profiling"),
        containers(
            sidecar(imagePullPolicy="", volumeMounts=[{"name": "usr-share-ca-certificates", "mountPath": "/a"}])
        ),
        deployment(tolerations=[{"operator": "Exists", "effect": ""}]),
    ],
)
def test_a_spec_that_can_work_has_no_fault(spec):
    assert faults(spec) == {}


REFUSED = [
    (network(port=10257), "networkProfile.port", "controller manager"),
    (network(serviceCidr="10.96.0.0/29"), "serviceCidr", "/12 to /28"),
    (network(podCidr="10.244.0.0/25"), "podCidr", "/8 to /24"),
    (network(podCidr="10.96.0.0/16"), "podCidr", "overlaps"),
    (network(podCidrs=["10.244.0.0/16", "fd00::/32"]), "podCidrs[1]", "/48 to /64"),
    (network(serviceCidrs=["10.96.0.0/16", "10.97.0.0/16"]), "serviceCidrs", "one family"),
    (network(serviceCidrs=["fd00:96::/108", "10.96.0.0/16"], address="192.0.2.1"), "address", "one family"),
    (network(advertiseAddress="fd00::10"), "advertiseAddress", "one family"),
    (network(dnsServiceIPs=["10.97.0.10"]), "dnsServiceIPs[0]", "outside"),
    (network(dnsServiceIPs=["10.96.0.1"]), "dnsServiceIPs[0]", "Kubernetes keeps"),
    (network(loadBalancerClass="lb"), "loadBalancerClass", "LoadBalancer"),
    (network(loadBalancerSourceRanges=["192.0.2.0/24"]), "loadBalancerSourceRanges", "LoadBalancer"),
    (network(allowAddressAsExternalIP=True), "networkProfile.address", "is required"),
    (service(allocateLoadBalancerNodePorts=False), "allocateLoadBalancerNodePorts", "LoadBalancer"),
    (service(serviceType="NodePort"), "networkProfile.address", "is required with NodePort"),
    (service(additionalMetadata={"labels": {"kamaji.clastix.io/name": "b"}}), "clastix.io/name", "reserved"),
    (ports({"name": "kube-apiserver"}), "[0].name", "our own"),
    (ports({"name": "konnectivity-server"}), "[0].name", "our own"),
    (ports({"name": "Web"}), "[0].name", "DNS label"),
    (ports({}, {"port": 81}), "[1].name", "earlier port"),
    (ports({}, {"name": "other"}), "[1].port", "80/TCP is taken by the port 'web'"),
    (ports({"port": 6443}), "[0].port", "API server"),
    (ports({"port": 8132}) | {"addons": {"konnectivity": {}}}, "[0].port", "konnectivity"),
    (ports({"protocol": "HTTP"}), "[0].protocol", "'SCTP'"),
    (ports({"targetPort": "8080"}), "[0].targetPort", "a number"),
    (ports({"targetPort": "web"}), "[0].targetPort", "no sidecar has"),
    ({"controlPlane": {"ingress": {}}}, "ingress.hostname", "is required"),
    ({"controlPlane": {"gateway": {"hostname": "a.test"}}}, "gateway.parentRefs", "at least one"),
    (merge(specs.INGRESS, specs.DUAL_STACK_GATEWAY), "controlPlane.gateway", "cannot be combined"),
    (containers(sidecar(imagePulPolicy="Never")), "[0].imagePulPolicy", "did you mean 'imagePullPolicy'?"),
    (containers(sidecar(ports=[{"containerPort": "80"}])), "[0].ports[0].containerPort", "integer"),
    (containers(sidecar(env=[{"name": "A", "value": 1}])), "[0].env[0].value", "in quotes"),
    (containers(sidecar(env=[{"name": "A"}, {"name": "A"}])), "[0].env[1].name", "earlier"),
    (containers(sidecar(image="")), "[0].image", "is required"),
    (containers(sidecar("kube-scheduler")), "[0].name", "our own"),
    (containers(sidecar(), sidecar()), "[1].name", "another container"),
    (containers(sidecar(ports=[{"containerPort": 10259}])), "containerPort", "the scheduler"),
    (containers(*(sidecar(n, ports=[{"containerPort": 80}]) for n in "ab")), "[1].ports[0].containerPort", "'a'"),
    (containers(sidecar(volumeMounts=[{"name": "x", "mountPath": "/x"}])), "volumeMounts[0].name", "no volume 'x'"),
    (containers(sidecar(livenessProbe={})), "livenessProbe", "exactly one"),
    (deployment(additionalInitContainers=[sidecar("kine")]), "[0].name", "our own"),
    (deployment(additionalInitContainers=[sidecar(lifecycle={})]), "lifecycle", "restartPolicy"),
    (deployment(additionalVolumes=[{"name": "etc-kubernetes-pki"}]), "additionalVolumes[0].name", "our own"),
    (deployment(additionalVolumes=SCRATCH * 2), "additionalVolumes[1].name", "earlier"),
    (deployment(additionalVolumes=[{"name": "a", "secret": {}}]), "secret.secretName", "is required"),
    (deployment(additionalVolumeMounts={"scheduler": [{"name": "x", "mountPath": "/x"}]}), "[0].name", "no volume"),
    (mounts("apiServer", "/etc//kubernetes/./pki/"), "apiServer[0].mountPath", "our own"),
    (mounts("controllerManager", "/etc/kubernetes/pki/ca.key"), "[0].mountPath", "our own"),
    (mounts("scheduler", "/a", "/a/"), "scheduler[1].mountPath", "earlier"),
    (flags("--etcd-servers=https://other"), "apiServer[0]", "--etcd-servers is set by Planeyard"),
    (flags("--v=2", "--etcd_prefix", "/other"), "apiServer[1]", "--etcd-prefix is set by Planeyard"),
    (flags("--secure-port=1"), "apiServer[0]", "use spec.networkProfile.port"),
    (flags("--leader-elect=false", component="scheduler"), "scheduler[0]", "set by Planeyard"),
    (flags("--profiling", "false"), "apiServer[0]", "--profiling=false"),
    (flags("-profiling=false"), "apiServer[0]", "two dashes"),
    (flags("--listen-address=0.0.0.0:2379", component="kine"), "kine[0]", "set by Planeyard"),
    (containers({"name": "kine", "env": [{"name": "KINE_ENDPOINT"}]}), "env[0].name", "set by Planeyard"),
    (
        merge(mounts("apiServer", "/audit"), volume(configMap={"name": "a"}), flags("--audit-log-path=/audit/log")),
        "apiServer[0]",
        "read-only mount /audit",
    ),
    (
        merge(
            volume(),
            deployment(
                additionalVolumeMounts={
                    "scheduler": [{"name": "scratch", "mountPath": "/etc/kubernetes/a", "subPath": "a"}]
                }
            ),
        ),
        "[0].mountPath",
        "single file",
    ),
    (
        deployment(additionalMetadata={"annotations": {"deployment.kubernetes.io/revision": "7"}}),
        "revision",
        "reserved",
    ),
    (volume(configMap={"name": "a", "defaultMode": 644}), "defaultMode", "0644"),
    (volume(secret={"secretName": "a", "items": [{"key": "a", "path": "/a"}]}), "items[0].path", "relative"),
    (containers(sidecar(livenessProbe={"httpGet": {"port": "8080"}})), "httpGet.port", "not in quotes"),
    (containers(sidecar(startupProbe={"exec": {}, "successThreshold": 2})), "successThreshold", "readiness"),
    (containers(sidecar(envFrom=[{}])), "envFrom[0]", "configMapRef"),
    (containers(sidecar(env=[{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "name"}}}])), "fieldPath", "expose"),
    (containers(sidecar(resources={"requests": {"a.test/gpu": 1}})), "limits.a.test/gpu", "is required"),
    (deployment(podSecurityContext={"seccompProfile": {"type": "Localhost"}}), "seccompProfile", "localhostProfile"),
    (flags("v=2"), "apiServer[0]", "one flag"),
    (flags("--v 2"), "apiServer[0]", "one flag"),
    (flags("--"), "apiServer[0]", "one flag"),
    (flags("--v=2\n--etcd-prefix=/"), "apiServer[0]", "one line"),
    (flags("--authorization-config=/a", "--authorization-mode=RBAC"), "apiServer[1]", "cannot be combined"),
    (flags("--bind-address=127.0.0.1"), "apiServer[0]", "cannot reach"),
    (flags("--audit-log-path=/audit.log"), "apiServer[0]", "folder of its own"),
    ({"kubernetes": {"admissionControllers": ["PodSecurityPolicy"]}}, "admissionControllers[0]", "removed in"),
    ({"kubernetes": {"admissionControllers": ["EventRateLimit"]}}, "admissionControllers[0]", "config-file"),
    (deployment(resources={"scheduler": {"requests": {"cpu": 1}, "limits": {"cpu": "999m"}}}), "requests.cpu", "limit"),
    (deployment(resources={"apiServer": {"limits": {"mem": "1Gi"}}}), "limits.mem", "unknown resource"),
    (deployment(probes={"liveness": {"successThreshold": 2}}), "liveness.successThreshold", "must be 1"),
    (deployment(strategy={"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "0%"}}), "maxUnavailable", "cannot be 0"),
    (deployment(strategy={"type": "Recreate", "rollingUpdate": {"maxSurge": 1}}), "rollingUpdate", "Recreate"),
    (deployment(tolerations=[{"value": "a"}]), "tolerations[0].key", "is required"),
    (deployment(additionalMetadata={"annotations": {"a": "x" * 300_000}}), "spec", "is over"),
]


@pytest.mark.parametrize(("spec", "field", "cause"), REFUSED, ids=[f"{field} {cause}" for _, field, cause in REFUSED])
def test_a_spec_that_cannot_work_is_refused_by_its_field(spec, field, cause):
    ((path, message),) = faults(spec).items()

    assert path.endswith(field)
    assert cause in message


def test_a_sidecar_that_pod_security_would_reject_is_told_what_to_change():
    spec = deployment(additionalContainers=[{"name": "web", "image": "web"}])
    context = "spec.controlPlane.deployment.additionalContainers[0].securityContext"

    found = faults(spec)

    assert list(found) == [f"{context}.allowPrivilegeEscalation", f"{context}.capabilities.drop"]
    assert found[f"{context}.capabilities.drop"].startswith("must be set to [ALL]")
    assert all("podSecurity to 'baseline'" in message for message in found.values())
    assert faults(spec, PodSecurity.BASELINE) == {}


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


def test_a_load_balancer_class_is_fixed_only_while_the_service_is_one():
    plain = service(serviceType="LoadBalancer")
    classed = plain | network(loadBalancerClass="lb")

    def refused(old, new):
        return [fault.field for fault in change_faults(effective(old), effective(new))]

    assert refused(plain, classed) == refused(classed, plain) == ["spec.networkProfile.loadBalancerClass"]
    assert refused({}, classed) == refused(classed, {}) == []


def test_the_caller_beats_the_plan_which_beats_the_defaults():
    profile = effective(network(port=3), network(port=2, certSANs=["plan.test"])).network_profile

    assert (profile.port, profile.cert_sans, profile.cluster_domain) == (3, ["plan.test"], "cluster.local")


def test_a_choice_of_the_caller_drops_what_the_plan_says_against_it():
    plan = merge(specs.INGRESS, network(serviceCidrs=["10.8.0.0/16"], dnsServiceIPs=["10.8.0.53"]))
    gateway = {"controlPlane": {"gateway": specs.DUAL_STACK_GATEWAY["controlPlane"]["gateway"]}}

    spec = effective(merge(gateway, service(serviceType="ClusterIP"), network(serviceCidr="10.9.0.0/16")), plan)

    assert list(spec_faults(spec, PodSecurity.RESTRICTED)) == []
    assert spec.control_plane.route.host == f"{TENANT_ID}.example.test"
    assert spec.network_profile.dns_service_ips == ["10.9.0.10"]


def test_the_plural_ranges_beat_the_singular_and_give_the_dns_addresses():
    profile = effective(
        network(serviceCidr="10.1.0.0/16", serviceCidrs=["fd00:96::/108", "10.96.0.0/16"])
    ).network_profile

    assert (profile.service_cidr, profile.dns_service_ips) == ("fd00:96::/108", ["fd00:96::10", "10.96.0.10"])
    assert profile.pod_cidrs == ["10.244.0.0/16"]
