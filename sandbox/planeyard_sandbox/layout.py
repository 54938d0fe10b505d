"""Defines a sandbox's folders and addresses, and the state that it stores in `sandbox.json`."""

import os
import re
import secrets
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from planeyard_core.network import family_of, is_within
from planeyard_core.platform.vault import new_master_key
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.shell import write_private

DEFAULT_NAME = "default"
# The node's programs see `Sandbox.node_folder` here. The path is short enough for sockets, and open to every user.
NODE_ROOT = Path("/run/sandbox")
NODE_NAME = "sandbox"
NOBODY = 65534
MAX_ADDED_CLUSTERS = 4
# The sandbox's DNS leads every name below this to the management node.
GATEWAY_DOMAIN = "sandbox.test"


@dataclass(frozen=True)
class Addresses:
    """Everything in a sandbox has an address in one /16."""

    block: IPv4Network
    cluster: int = 0
    """This is the number of a management cluster. Each has a node, pods and Services of its own."""

    def _at(self, third: int, fourth: int) -> str:
        return str(self.block[third * 256 + fourth])

    @property
    def host_link(self) -> str:
        return "planeyard" + str(self.block.network_address).split(".")[1]

    @property
    def host_end(self) -> str:
        return self._at(0, 1)

    @property
    def node_end(self) -> str:
        return self._at(0, 2)

    @property
    def node(self) -> str:
        return self._at(1, 1 + self.cluster)

    @property
    def nodes(self) -> str:
        return f"{self._at(1, 0)}/24"

    @property
    def workers(self) -> str:
        """Tenants' nodes get their addresses from this part of `nodes`."""
        return f"{self._at(1, 128)}/25"

    def worker(self, number: int) -> str:
        return self._at(1, 128 + number)

    @property
    def pods(self) -> str:
        return f"{self._at(16 * (1 + self.cluster), 0)}/20"

    @property
    def services(self) -> str:
        return f"{self._at(88 + 8 * self.cluster, 0)}/21" if self.cluster else f"{self._at(128, 0)}/17"

    def is_service(self, host: str | None) -> bool:
        """A tenant that has no endpoint yet is taken to get one of these."""
        return host is None or (family_of(host) == 4 and is_within(host, self.services))

    @property
    def kubernetes_service(self) -> str:
        return str(IPv4Network(self.services)[1])


class Worker(BaseModel):
    """A worker is a node of a tenant's cluster."""

    number: int
    tenant_id: str
    version: str
    isolated: bool = False
    has_own_cni: bool = True
    """Without this it waits for a CNI from its tenant, as a real machine does."""
    dials_service: bool = True
    """Its tenant's endpoint is a ClusterIP of the management cluster."""
    pod_cidr: str = ""

    @property
    def name(self) -> str:
        return f"worker-{self.number}"


class AddedCluster(BaseModel):
    """A management cluster beside the first."""

    name: str
    number: int


class State(BaseModel):
    block: IPv4Network
    http_port: int = 0
    grpc_port: int = 0
    master_key: str = Field(default_factory=new_master_key, repr=False)
    postgres_password: str = Field(default_factory=secrets.token_hex, repr=False)
    redis_password: str = Field(default_factory=secrets.token_hex, repr=False)
    store_password: str = Field(default_factory=secrets.token_hex, repr=False)
    datastores: list[str] = []
    """It names only the datastores that were added with `add-datastore`."""
    has_gateway: bool = False
    clusters: list[AddedCluster] = []
    workers: list[Worker] = []
    token: str = Field("", repr=False)


@dataclass(frozen=True)
class Sandbox:
    name: str
    folder: Path
    cluster: AddedCluster | None = None
    """If this is set, the node, the addresses and the kubeconfig are that cluster's, and not the first one's."""

    @classmethod
    def named(cls, name: str) -> Self:
        if not re.fullmatch("[a-z0-9][-a-z0-9]{0,39}", name):
            raise SandboxError("A sandbox's name is at most 40 lower-case letters, digits and '-'.")
        home = Path(os.environ.get("PLANEYARD_SANDBOX_HOME") or "/var/lib/planeyard").absolute()
        return cls(name, home / name)

    @property
    def state_file(self) -> Path:
        return self.folder / "sandbox.json"

    @cached_property
    def state(self) -> State:
        try:
            return State.model_validate_json(self.state_file.read_text())
        except FileNotFoundError:
            raise SandboxError(f"There is no sandbox named '{self.name}'. Run `planeyard up`.") from None
        except PermissionError:
            raise SandboxError("Only root can read the sandbox's keys. Run this with sudo.") from None

    def save(self, state: State) -> None:
        write_private(self.state_file, state.model_dump_json(indent=2))

    @property
    def addresses(self) -> Addresses:
        return Addresses(self.state.block, self.cluster.number if self.cluster else 0)

    @property
    def node_name(self) -> str:
        return f"cluster-{self.cluster.name}" if self.cluster else NODE_NAME

    def at(self, cluster: AddedCluster | None) -> "Sandbox":
        """Returns the sandbox with its state read anew, as seen from that cluster."""
        return Sandbox(self.name, self.folder, cluster)

    def each_cluster(self) -> list["Sandbox"]:
        return [self.at(cluster) for cluster in (None, *self.at(None).state.clusters)]

    @property
    def node_folder(self) -> Path:
        return self.folder / (self.node_name if self.cluster else "node")

    @property
    def kubeconfig(self) -> Path:
        return self.node_folder / "pki/admin.conf"

    def kubectl(self, program: str) -> list[str]:
        return [program, f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/kubectl-cache"]

    def log_file(self, program: str) -> Path:
        return self.folder / "logs" / f"{program}.log"

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.state.http_port}"

    @property
    def grpc_address(self) -> str:
        return f"127.0.0.1:{self.state.grpc_port}"

    def database_url(self, database: str = "planeyard") -> str:
        return f"postgresql://planeyard:{self.state.postgres_password}@{self.addresses.node}:5432/{database}"

    @property
    def redis_url(self) -> str:
        return f"redis://:{self.state.redis_password}@{self.addresses.node}:6379/0"
