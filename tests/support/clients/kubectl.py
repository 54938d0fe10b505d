"""The real kubectl, with one kubeconfig."""

import json
import subprocess
from pathlib import Path

from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.shell import attempt, run
from planeyard_worker.kube.draining import Port, api_server_port
from planeyard_worker.kube.pods import pod_state
from tests.support.clients.rest import Json


class Kubectl:
    def __init__(self, kubeconfig: Path, cache: Path, *flags: str) -> None:
        self.kubeconfig = kubeconfig
        self.command = [Programs.locate()["kubectl"], f"--kubeconfig={kubeconfig}", f"--cache-dir={cache}", *flags]

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        return run(*self.command, *arguments, stdin=stdin, env={}, seconds=120)

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return attempt(*self.command, "--request-timeout=5s", *arguments, env={})

    def apply(self, *manifests: Json) -> None:
        self("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))

    def patch(self, name: str, patch: Json, *flags: str) -> None:
        self("patch", name, "--type=merge", f"--patch={json.dumps(patch)}", *flags)

    def names(self, *arguments: str) -> set[str]:
        return {item["metadata"]["name"] for item in self.items(*arguments)}

    def works(self, *arguments: str) -> bool:
        return self.attempt(*arguments).returncode == 0

    def get(self, *arguments: str) -> Json:
        """Empty if there is no such object."""
        found: Json = json.loads(self("get", *arguments, "--output=json", "--ignore-not-found") or "{}")
        return found

    def items(self, *arguments: str) -> list[Json]:
        """Without pods that are being removed and serve no more, which a rollout does not wait for."""
        return [item for item in self.every_item(*arguments) if not _has_left(item)]

    def every_item(self, *arguments: str) -> list[Json]:
        return list(self.get(*arguments).get("items", []))


def _has_left(item: Json) -> bool:
    if item["kind"] != "Pod" or not (state := pod_state(item)).leaving:
        return False
    return state.ended or (TENANT_LABEL in item["metadata"].get("labels", {}) and api_server_port(item) != Port.OPEN)
