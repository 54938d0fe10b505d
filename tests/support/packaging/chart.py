"""The chart, installed with Helm in a sandbox that then enforces NetworkPolicy."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import new_master_key
from planeyard_core.spec import images
from planeyard_core.spec.rules.common import version_numbers
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES
from planeyard_sandbox.programs.kubernetes import CURRENT_VERSIONS
from planeyard_worker.tls import tls_context
from tests.support.clients.rest import Json, Rest
from tests.support.packaging.helm import CHART, helm
from tests.support.packaging.own_image import SITE, assemble_planeyard
from tests.support.sandbox.firewall import enforce_policies
from tests.support.sandbox.installation import Installation
from tests.support.servers.postgres import Rows, run_sql
from tests.support.waiting import until

IMAGE, NAMESPACE, HOST = "local.test/planeyard", "planeyard", "api.planeyard.test"
VERSION = CURRENT_VERSIONS[-1]
# The image with the tag 2 has this as its default.
NEW_KINE = "local.test/kine:next"


@dataclass
class Release:
    installation: Installation
    api: Rest
    address: str
    ca: str
    values: Json

    def sql(self, statement: str) -> Rows:
        return run_sql(self.installation.sandbox.database_url("chart"), statement)

    def complaints(self) -> list[str]:
        logs = self.installation.within(NAMESPACE)("logs", "--selector=app.kubernetes.io/name=planeyard", "--tail=-1")
        return re.findall(r'.*(?:is forbidden|"level": "error").*', logs)


def run_helm(installation: Installation, *arguments: object, values: Json | None = None) -> None:
    place = (f"--kubeconfig={installation.sandbox.kubeconfig}", f"--namespace={NAMESPACE}", "--timeout=10m")
    result = helm(installation.scratch, *arguments, *place, values=values)
    assert result.returncode == 0, (result.stderr, installation.within(NAMESPACE)("describe", "pods"))


def _secret(name: str, data: Json, **more: str) -> Json:
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data, **more}


def _is_routed(api: Rest) -> bool:
    """Helm returns once the pods are ready, which is up to a second before kube-proxy leads the Service to them."""
    with suppress(httpx.ConnectError):
        return api.get("/readyz").is_success
    return False


@contextmanager
def installed_chart(
    installation: Installation, folder: Path, *, has_kamaji: bool = False, **catalog: object
) -> Iterator[Release]:
    sandbox, kubectl = installation.sandbox, installation.within(NAMESPACE)
    stores = [{"name": name, "spec": installation.store(name).spec()} for name in ("etcd", "postgresql")]
    stores.append({"name": "scratch", "spec": {"driver": "SQLite", "sqlite": {"ephemeral": True}}})
    installation.add_version(VERSION)
    for name in PLANEYARD_PROCESSES:
        installation.control.stop(name)
    if not has_kamaji:
        kubectl("delete", "customresourcedefinitions", "--all")
    enforce_policies(installation)
    installation.compile_konnectivity(version_numbers(VERSION)[1])
    newer = Path(images.__file__).read_text().replace(images.KINE_IMAGE, NEW_KINE)
    assemble_planeyard(folder, {f"{IMAGE}:1": {}, f"{IMAGE}:2": {f"{SITE}/planeyard_core/spec/images.py": newer}})
    installation.control.import_images(folder, {"PATH": installation.programs.path})
    installation.sql("CREATE DATABASE chart")

    ca, key = new_ca("test", utc_now()), secrets.token_urlsafe(32)
    leaf = issue(ca, Subject("api", server_names=(HOST,)), utc_now())
    urls = {"database-url": sandbox.database_url("chart"), "redis-url": sandbox.redis_url}
    kubectl("create", "namespace", NAMESPACE)
    kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
    kubectl.apply(
        _secret("settings", urls | {"master-keys": new_master_key(), "admin-key": key}),
        _secret("tls", {"tls.crt": leaf.certificate, "tls.key": leaf.private_key}, type="kubernetes.io/tls"),
    )
    # The sandbox has no load balancers, and two cores to promise.
    values = {
        "image": {"repository": IMAGE, "tag": "1"},
        "secretName": "settings",
        "tls": {"secretName": "tls"},
        "withoutBackups": True,
        "crds": {"install": not has_kamaji},
        "catalog": {
            "serviceType": "NodePort",
            "nodePortAddress": sandbox.addresses.node,
            "dataStores": stores,
            **catalog,
        },
        **{name: {"resources": {"requests": {"cpu": "10m"}}} for name in PLANEYARD_PROCESSES},
    }
    run_helm(installation, "install", "py", CHART, "--wait", values=values)
    address, tls = kubectl.get("service/py-api")["spec"]["clusterIP"], tls_context(ca.certificate, None)
    with Rest(f"https://{address}:8080", key, tls, HOST) as api:
        until(lambda: _is_routed(api), "the Service leads to the API")
        yield Release(installation, api, address, ca.certificate, values)
