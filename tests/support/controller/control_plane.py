"""A tenant's real kube-apiserver, and its kine, as plain processes with the arguments and files of one of its pods."""

import re
import signal
from base64 import b64decode
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from uuid import uuid4

import httpx

from planeyard_core.spec import reserved
from planeyard_sandbox.layout import NODE_ROOT
from planeyard_sandbox.programs.go_programs import KINE, built
from planeyard_sandbox.programs.kubernetes import control_plane_programs
from planeyard_sandbox.supervisor.process import Program
from planeyard_worker.kube import kinds
from tests.support.clients.rest import Json
from tests.support.controller.cluster import LAZY_COLLECTOR, Cluster

# These make service accounts and their tokens.
_CONTROLLERS = "serviceaccount-controller,serviceaccount-token-controller"
# Starts of API servers are the largest cost of this tier, and one that collects no garbage takes a third less.
_NO_COLLECTION_AT_START = {"GOGC": "off", "GOMEMLIMIT": "768MiB"}


class ControlPlane:
    def __init__(self, cluster: Cluster, pod: Json, wanted: Collection[str]) -> None:
        """`wanted` names the containers to run."""
        self._cluster, self._namespace = cluster, pod["metadata"]["namespace"]
        self._names: list[str] = []
        spec = pod["spec"]
        containers = (*spec.get("initContainers", ()), *spec["containers"])
        self._containers = [container for container in containers if container["name"] in wanted]
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        self._mounts = [
            (mount["mountPath"], volumes[mount["name"]]) for one in self._containers for mount in one["volumeMounts"]
        ]
        self._secrets = {
            one["metadata"]["name"]: one for one in cluster.client.items(kinds.SECRET, self._namespace, "")
        }
        self._files = dict(file for mount in self._mounts for file in self._files_of(*mount))
        service = self._read(kinds.SERVICE, pod["metadata"]["labels"]["kamaji.clastix.io/name"])["spec"]
        self._address = service["clusterIP"]
        self._url = f"https://{self._address}:{service['ports'][0]['port']}"
        self._commands = [(one["image"], one["args"], self._variables(one)) for one in self._containers]

    def is_same_as(self, other: "ControlPlane") -> bool:
        return (self._commands, self._files, self._url) == (other._commands, other._files, other._url)

    def start(self) -> None:
        folder = Path("pods", uuid4().hex[:8])
        outside, paths = self._cluster.sandbox.node_folder / folder, [path for path, _ in self._mounts]
        for path in (*paths, *(str(Path(file).parent) for file in self._files)):
            (outside / path.lstrip("/")).mkdir(parents=True, exist_ok=True)
        for path, data in self._files.items():
            (outside / path.lstrip("/")).write_bytes(data)
        alone = ["--leader-elect=false", "--secure-port=0"]
        added = {
            reserved.API_SERVER.container: [f"--bind-address={self._address}"],
            reserved.CONTROLLER_MANAGER.container: [f"--master={self._url}", f"--controllers={_CONTROLLERS}", *alone],
        }
        for container in self._containers:
            given = (argument for argument in container["args"] if not argument.startswith("--controllers="))
            moved = (re.sub(f"(=|unix://)(?={'|'.join(paths)})", rf"\1{NODE_ROOT / folder}", one) for one in given)
            argv = [self._program(container), *moved, *added.get(container["name"], ())]
            self._names.append(f"{container['name']}-{folder.name}")
            self._cluster.control.start(Program(self._names[-1], argv, self._variables(container)))

    def wait_until_ready(self) -> None:
        with httpx.Client(verify=False, trust_env=False) as client:

            def answers() -> bool:
                with suppress(httpx.TransportError):
                    return client.get(f"{self._url}/readyz").is_success
                return False

            (api_server,) = (name for name in self._names if name.startswith(reserved.API_SERVER.container))
            self._cluster.control.wait_until(api_server, answers)

    def send(self, number: signal.Signals) -> None:
        for name in self._names:
            self._cluster.control.send(name, number)

    def stop(self) -> None:
        for name in self._names:
            self._cluster.control.stop(name, signal.SIGKILL)
        self._names.clear()

    def _program(self, container: Json) -> str:
        programs = self._cluster.programs
        if container["name"] == reserved.KINE:
            return str(built(programs, KINE, nullcontext))
        return str(
            control_plane_programs(programs, container["image"].rpartition(":v")[2], nullcontext) / container["name"]
        )

    def _variables(self, container: Json) -> dict[str, str]:
        variables = {"PATH": self._cluster.programs.path, **LAZY_COLLECTOR}
        if container["name"] == reserved.API_SERVER.container:
            variables |= _NO_COLLECTION_AT_START
        for variable in container.get("env", ()):
            source = variable["valueFrom"]["secretKeyRef"]
            variables[variable["name"]] = self._secret(source["name"], source["key"]).decode()
        return variables

    def _files_of(self, folder: str, volume: Json) -> Iterator[tuple[str, bytes]]:
        # Kamaji's pods also have a service-account token, which no program here reads.
        for source in (one for one in volume.get("projected", {}).get("sources", ()) if "secret" in one):
            name, items = source["secret"]["name"], source["secret"]["items"]
            yield from ((f"{folder}/{item['path']}", self._secret(name, item["key"])) for item in items)
        if "configMap" in volume:
            texts = self._read(kinds.CONFIG_MAP, volume["configMap"]["name"])["data"]
            yield from ((f"{folder}/{key}", text.encode()) for key, text in texts.items())

    def _secret(self, name: str, key: str) -> bytes:
        return b64decode(self._secrets[name]["data"][key])

    def _read(self, kind: kinds.Kind, name: str) -> Json:
        return self._cluster.client.call("GET", kind.path(self._namespace, name))
