"""Runs Traefik as a management cluster's Gateway controller, and gives the cluster a gateway on it."""

import json
from pathlib import Path

from planeyard_core.models.base import Document
from planeyard_sandbox.api import api_client, body_of
from planeyard_sandbox.layout import GATEWAY_DOMAIN, Sandbox
from planeyard_sandbox.node.config import PKI
from planeyard_sandbox.programs.cache import Programs, Progress
from planeyard_sandbox.programs.go_programs import go
from planeyard_sandbox.shell import attempt, run
from planeyard_sandbox.supervisor.control import cluster_control
from planeyard_sandbox.supervisor.process import Program

TRAEFIK = ("traefik", "3.7.1")
PORT = 8443

_GATEWAY_API = "sigs.k8s.io/gateway-api@v1.5.1"
_NAME, _NAMESPACE = "tenants", "kube-system"


def gateway_api_crds(programs: Programs) -> Path:
    """Returns the folder of the standard ones, which are published inside a Go module."""
    module = json.loads(go(programs, programs.cache, "mod", "download", "-json", _GATEWAY_API))
    return Path(module["Dir"], "config/crd/standard")


def start_gateway(sandbox: Sandbox, programs: Programs, progress: Progress) -> None:
    """It can be repeated on a running sandbox."""
    control, kubectl = cluster_control(sandbox), sandbox.kubectl(programs["kubectl"])
    with progress("Starting Traefik"):
        if attempt(*kubectl, "get", f"--namespace={_NAMESPACE}", f"gateway/{_NAME}").returncode:
            _install(sandbox, programs)
        control.start(_traefik(sandbox, programs))
        wait = ("wait", f"--namespace={_NAMESPACE}", "--for=condition=Programmed", "--timeout=2s", f"gateway/{_NAME}")
        control.wait_until("traefik", lambda: not attempt(*kubectl, *wait).returncode)


def gateway_settings(sandbox: Sandbox) -> Document:
    """The host cannot resolve the domain, so kubeconfigs are given the node's address."""
    parents = [{"namespace": _NAMESPACE, "name": _NAME}]
    return {"domain": GATEWAY_DOMAIN, "parentRefs": parents, "address": sandbox.addresses.node}


def register_gateway(sandbox: Sandbox) -> None:
    with api_client(sandbox) as api:
        for cluster in body_of(api.get("/clusters"))["items"]:
            if cluster["name"] == sandbox.cluster.name if sandbox.cluster else not cluster["registered"]:
                body_of(api.patch(f"/clusters/{cluster['id']}", json={"gateway": gateway_settings(sandbox)}))


def _install(sandbox: Sandbox, programs: Programs) -> None:
    kubectl, apply = sandbox.kubectl(programs["kubectl"]), ("apply", "--server-side", "--force-conflicts")
    # The folder also has an admission policy about upgrading them, which is of no use here.
    crds = [file for file in gateway_api_crds(programs).iterdir() if "vap" not in file.name]
    run(*kubectl, *apply, *(f"--filename={file}" for file in crds))
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": _objects()})
    # The server needs a moment to serve the new kinds.
    cluster_control(sandbox).wait_until(
        "kube-apiserver", lambda: not attempt(*kubectl, *apply, "--filename=-", stdin=listing).returncode
    )


def _objects() -> list[Document]:
    listener = {
        "name": "tls",
        "protocol": "TLS",
        "port": PORT,
        "hostname": f"*.{GATEWAY_DOMAIN}",
        "tls": {"mode": "Passthrough"},
        "allowedRoutes": {"namespaces": {"from": "All"}},
    }
    head = {"apiVersion": "gateway.networking.k8s.io/v1"}
    controller = {"controllerName": "traefik.io/gateway-controller"}
    gateway = {"gatewayClassName": "traefik", "listeners": [listener]}
    return [
        head | {"kind": "GatewayClass", "metadata": {"name": "traefik"}, "spec": controller},
        head | {"kind": "Gateway", "metadata": {"name": _NAME, "namespace": _NAMESPACE}, "spec": gateway},
    ]


def _traefik(sandbox: Sandbox, programs: Programs) -> Program:
    node = sandbox.addresses.node
    flags = {
        "entrypoints.tenants.address": f"{node}:{PORT}",
        # By default it ends any connection after a minute, a watch included.
        "entrypoints.tenants.transport.respondingtimeouts.readtimeout": "0",
        "providers.kubernetesgateway": "true",
        "providers.kubernetesgateway.statusaddress.ip": node,
        # This serves an Ingress of the class nginx, since Traefik's own kind cannot pass TLS through.
        "providers.kubernetesingressnginx": "true",
        "providers.kubernetesingressnginx.publishstatusaddress": node,
        # By default it takes up a pod that has become ready up to two seconds late.
        "providers.providersthrottleduration": "10ms",
        "global.checknewversion": "false",
        "global.sendanonymoususage": "false",
    }
    argv = [str(programs.tool(*TRAEFIK) / "traefik"), *(f"--{flag}={value}" for flag, value in flags.items())]
    return Program("traefik", argv, {"KUBECONFIG": f"{PKI}/admin.conf"})
