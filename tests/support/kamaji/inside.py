"""Puts into a running tenant what Kamaji does. That is mostly kubeadm's code, so the real kubeadm is used."""

import json
from contextlib import nullcontext

import yaml

from planeyard_core.models.merge import at_path, merge
from planeyard_core.pki.certificates import public_key_pin
from planeyard_sandbox.programs.kubernetes import node_programs
from planeyard_sandbox.shell import run
from planeyard_worker.render.tenant_objects import parts

TOKEN = "kamaji.0123456789abcdef"
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"x509": {"clientCAFile": "/etc/kubernetes/pki/ca.crt"}},
    **{"cgroupDriver": "systemd", "clusterDNS": ["10.96.0.10"], "clusterDomain": "cluster.local"},
    "rotateCertificates": True,
}


def furnish(tenant):
    """Returns the command with which a node joins."""
    handles, endpoint = tenant.kamaji.handles, f"{tenant.address}:6443"
    master = handles.kubectl_with(tenant.files["admin-kubeconfig"]["super-admin.conf"])
    head, config = {"apiVersion": "kubeadm.k8s.io/v1beta4"}, handles.scratch / f"kubeadm-{tenant.schema}.yaml"
    init = {
        "bootstrapTokens": [{"token": TOKEN}],
        "localAPIEndpoint": {"advertiseAddress": tenant.address},
        "nodeRegistration": {"criSocket": "unix:///none"},
    }
    cluster = {
        **{"clusterName": tenant.name, "kubernetesVersion": "v1.34.3", "controlPlaneEndpoint": endpoint},
        "networking": {"serviceSubnet": "10.96.0.0/16", "podSubnet": "10.244.0.0/16"},
    }
    proxy = {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
    proxy |= at_path(tenant.spec, "addons.kubeProxy.configuration") or {}
    documents = [head | {"kind": "InitConfiguration"} | init, head | {"kind": "ClusterConfiguration"} | cluster, proxy]
    config.write_text(yaml.safe_dump_all(documents))

    def kubeadm(*phase):
        program = node_programs(handles.programs, "1.34.3", nullcontext) / "kubeadm"
        return run(program, "init", "phase", *phase, f"--config={config}", f"--kubeconfig={master.kubeconfig}", env={})

    kubeadm("upload-config", "kubeadm")
    kubeadm("bootstrap-token")
    readers = [parts.group(parts.BOOTSTRAPPERS), parts.group("system:nodes")]
    objects = [
        *parts.readable(
            parts.config_map("kubelet-config", {"kubelet": json.dumps(_KUBELET)}), "kubeadm:kubelet-config", readers
        ),
        parts.binding("kubeadm:cluster-admins", "cluster-admin", [parts.group("kubeadm:cluster-admins")]),
        parts.binding(
            "kubeadm:apiserver-kubelet-client",
            "system:kubelet-api-admin",
            [parts.user("kube-apiserver-kubelet-client")],
        ),
        *(_agent(tenant) if tenant.has_konnectivity else ()),
    ]
    for addon, name in (("coreDNS", "coredns"), ("kubeProxy", "kube-proxy")):
        if addon in tenant.spec.get("addons", {}):
            objects += filter(None, yaml.safe_load_all(kubeadm("addon", name, "--print-manifest")))
    items = [merge(one, {"metadata": {"labels": {"kamaji.clastix.io/project": "kamaji"}}}) for one in objects]
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    master("apply", "--server-side", "--force-conflicts", "--field-manager=kamaji", "--filename=-", stdin=listed)
    pin = public_key_pin(tenant.ca.pair.certificate)
    return f"kubeadm join {endpoint} --token {TOKEN} --discovery-token-ca-cert-hash {pin}"


def _agent(tenant):
    name, audience = "konnectivity-agent", "system:konnectivity-server"
    container = {
        "name": name,
        "image": "registry.k8s.io/kas-network-proxy/proxy-agent:v0.34.0",
        "command": ["/proxy-agent"],
        "args": [
            "--ca-cert=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
            *(f"--proxy-server-host={tenant.address}", "--proxy-server-port=8132"),
            *("--admin-server-port=8133", "--health-server-port=8134"),
            f"--service-account-token-path=/var/run/secrets/tokens/{name}-token",
        ],
        "volumeMounts": [{"name": f"{name}-token", "mountPath": "/var/run/secrets/tokens"}],
    }
    token = {"serviceAccountToken": {"path": f"{name}-token", "audience": audience}}
    volumes = [{"name": f"{name}-token", "projected": {"sources": [token]}}]
    pod = {"serviceAccountName": name, "containers": [container], "volumes": volumes}
    return [
        parts.service_account(name),
        parts.binding(audience, "system:auth-delegator", [parts.user(audience)]),
        parts.workload("DaemonSet", name, name, pod),
    ]
