import os
import socket
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import KeyPair
from planeyard_core.pki.kubeconfig import encode
from planeyard_sandbox.layout import NOBODY, NODE_ROOT, Sandbox
from planeyard_sandbox.node.pki import pair_of
from planeyard_sandbox.programs.cache import Programs, Progress
from planeyard_sandbox.shell import write_private
from planeyard_sandbox.supervisor.control import Control


class Store(ABC):
    name: ClassVar[str]
    port: ClassVar[int] = 0
    uses_kine: ClassVar[bool] = True

    def __init__(self, sandbox: Sandbox, programs: Programs) -> None:
        self.sandbox = sandbox
        self.programs = programs
        self.control = Control(sandbox)
        self.host = sandbox.addresses.node
        self.password = sandbox.state.store_password
        self.env = {"PATH": programs.path}
        # The host sees the store's folder as `folder`, and the node's programs see it as `home`.
        self.folder = sandbox.node_folder / f"store-{self.name}"
        self.home = NODE_ROOT / f"store-{self.name}"

    @property
    def daemon(self) -> str:
        return f"store-{self.name}"

    @abstractmethod
    def start(self, progress: Progress) -> None:
        """Installs what is missing, and returns once the server answers. It is safe to repeat."""

    @abstractmethod
    def spec(self) -> Document: ...

    def write_files(self, files: dict[str, str]) -> None:
        """Writes the files and the server's certificate, and gives them to the user nobody, who runs the server."""
        server, ca = pair_of(self.sandbox, "stores-server"), pair_of(self.sandbox, "stores-ca")
        self.folder.mkdir(exist_ok=True)
        tls = {"server.crt": server.certificate, "server.key": server.private_key, "ca.crt": ca.certificate}
        paths: list[Path] = [self.folder]
        for name, text in (files | tls).items():
            write_private(self.folder / name, text)
            paths.append(self.folder / name)
        for path in paths:
            os.chown(path, NOBODY, NOBODY)

    def login_spec(self, driver: str, username: str) -> Document:
        return {
            "driver": driver,
            "endpoints": [f"{self.host}:{self.port}"],
            "basicAuth": {"username": inline(username), "password": inline(self.password)},
            "tlsConfig": {
                "certificateAuthority": {"certificate": inline(pair_of(self.sandbox, "stores-ca").certificate)}
            },
        }

    def listens(self) -> bool:
        try:
            socket.create_connection((self.host, self.port), timeout=3).close()
        except OSError:
            return False
        return True


def inline(text: str) -> Document:
    return {"content": encode(text)}


def inline_pair(pair: KeyPair) -> Document:
    return {"certificate": inline(pair.certificate), "privateKey": inline(pair.private_key)}
