"""An owner's HTTPS server inside the sandbox: an OpenID Connect issuer, and a receiver of audit events.

As a script, it serves the files of a folder, and appends what is posted to a file there.
"""

import json
import ssl
import sys
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from planeyard_core.pki.certificates import Subject, issue, new_ca
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.layout import NODE_ROOT
from planeyard_sandbox.supervisor.process import Program
from tests.support.clients.rest import Json
from tests.support.sandbox.installation import Installation

_PORT = 8444


def _encoded(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


class OwnersServer:
    def __init__(self, folder: Path, address: str) -> None:
        self.url, self._folder = f"https://{address}:{_PORT}", folder
        self._key = rsa.generate_private_key(65537, 2048)
        ca = new_ca("owner", utc_now())
        self.ca_bundle, pair = ca.certificate, issue(ca, Subject("login", server_names=(address,)), utc_now())
        modulus = _encoded(self._key.public_key().public_numbers().n.to_bytes(256))
        documents = {
            ".well-known/openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "keys": {"keys": [{"kty": "RSA", "alg": "RS256", "kid": "one", "n": modulus, "e": "AQAB"}]},
        }
        (folder / "public/.well-known").mkdir(parents=True)
        (folder / "tls.pem").write_text(pair.certificate + pair.private_key)
        (folder / "posted").touch()
        for name, document in documents.items():
            (folder / "public" / name).write_text(json.dumps(document))

    def token(self, **claims: object) -> str:
        parts = ({"alg": "RS256", "kid": "one"}, {"iss": self.url, "exp": int(time.time()) + 3600, **claims})
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        return f"{signed}.{_encoded(self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"

    def batches(self) -> list[Json]:
        """Each has the `sender` that its client certificate names, and its events as `items`."""
        return [json.loads(line) for line in (self._folder / "posted").read_text().split("\n")[:-1]]


@contextmanager
def owners_server(installation: Installation, clients_ca: str) -> Iterator[OwnersServer]:
    name, address = f"owner-{uuid4().hex[:6]}", installation.sandbox.addresses.node
    server = OwnersServer(folder := installation.sandbox.node_folder / name, address)
    (folder / "clients.pem").write_text(clients_ca)
    installation.control.start(
        Program(
            name,
            [sys.executable, __file__, str(NODE_ROOT / name), address],
            {"PYTHONPATH": str(Path(__file__).parents[3])},
        )
    )
    try:
        installation.control.wait_until(name, (folder / "listening").exists)
        yield server
    finally:
        installation.control.stop(name)


def _serve(folder: Path, address: str) -> None:
    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self) -> None:
            batch = json.loads(self.rfile.read(int(self.headers["content-length"])))
            sender = dict(pair for (pair,) in self.connection.getpeercert()["subject"])["commonName"]
            with (folder / "posted").open("a") as file:
                file.write(json.dumps(batch | {"sender": sender}) + "\n")
            self.send_response(200)
            self.end_headers()

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "clients.pem")
    tls.verify_mode = ssl.CERT_OPTIONAL
    tls.load_cert_chain(folder / "tls.pem")
    with ThreadingHTTPServer((address, _PORT), partial(Handler, directory=folder / "public")) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        (folder / "listening").touch()
        server.serve_forever()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), sys.argv[2])
