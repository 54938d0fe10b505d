"""Reads the kubeconfig of a cluster that an admin registers.

Only the values below are kept, and no Kubernetes client ever sees the file. So it cannot make a process of ours run a
program or read a file.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.base import Document, clip
from planeyard_core.models.documents import load_yaml
from planeyard_core.pki.certificates import KeyPair, certificates_in, pair_fault

_INLINE = "cannot be used, since it names a file. `kubectl config view --minify --flatten` puts its content inline"
_PROGRAM = "cannot be used, since Planeyard runs no program for a login. Give a token or a client certificate"
_REFUSED = {
    **dict.fromkeys(("certificate-authority", "client-certificate", "client-key", "tokenFile"), _INLINE),
    **dict.fromkeys(("exec", "auth-provider"), _PROGRAM),
    "insecure-skip-tls-verify": "cannot be true. Give the server's CA as certificate-authority-data",
}
_KNOWN = {
    "cluster": ("server", "certificate-authority-data", "tls-server-name", "disable-compression", "extensions"),
    "user": ("token", "client-certificate-data", "client-key-data", "extensions"),
}
_HOST = r"[A-Za-z0-9]([-A-Za-z0-9.]{0,251}[A-Za-z0-9.])?"


@dataclass(frozen=True)
class ClusterAccess:
    server: str
    server_name: str | None
    ca_bundle: str | None
    """Without one, the public CAs are trusted."""
    token: str | None = field(repr=False)
    certificate: KeyPair | None = field(repr=False)


def read_kubeconfig(text: str) -> ClusterAccess:
    """Returns what the current context needs. The file's other contexts are ignored."""
    config = load_yaml(text.encode(), "kubeconfig")
    if not isinstance(config, dict):
        raise InvalidError.at("kubeconfig", "must be the content of a kubeconfig file, and not its name")
    contexts = config.get("contexts")
    is_alone = isinstance(contexts, list) and len(contexts) == 1 and isinstance(contexts[0], dict)
    name = config.get("current-context") or (config["contexts"][0].get("name") if is_alone else None)
    if not name:
        raise InvalidError.at("kubeconfig.current-context", "is required, unless the file has just one context")
    context = _entry(config, "context", name)
    cluster, user = (_entry(config, part, context.get(part)) for part in _KNOWN)
    if faults := [*_refusals("cluster", cluster), *_refusals("user", user)]:
        raise InvalidError.of(faults)
    access = ClusterAccess(
        server=_server(cluster),
        server_name=_matching(cluster, "cluster", "tls-server-name", _HOST, "a DNS name"),
        ca_bundle=_pem(cluster, "cluster", "certificate-authority-data"),
        token=_matching(user, "user", "token", "[!-~]+", "one word of printable ASCII"),
        certificate=_certificate(user),
    )
    if access.ca_bundle and not certificates_in(access.ca_bundle):
        raise InvalidError.at("kubeconfig.cluster.certificate-authority-data", "is not a certificate in PEM")
    if access.token == "REDACTED":
        raise InvalidError.at(
            "kubeconfig.user.token", "has been left out by kubectl. Run `kubectl config view` with --raw"
        )
    if not (access.token or access.certificate):
        raise InvalidError.at("kubeconfig.user", "needs a token, or client-certificate-data and client-key-data")
    return replace(access, ca_bundle=access.ca_bundle and "".join(certificates_in(access.ca_bundle)))


def _entry(config: Document, part: str, name: object) -> Document:
    listed = config.get(f"{part}s")
    for entry in listed if isinstance(listed, list) else ():
        if isinstance(entry, dict) and entry.get("name") == name and isinstance(entry.get(part), dict):
            return {key: value for key, value in entry[part].items() if value}
    raise InvalidError.at(f"kubeconfig.{part}s", f"has no {part} named {clip(str(name))!a}")


def _refusals(part: str, entry: Document) -> Iterator[FieldError]:
    for key in entry:
        if key not in _KNOWN[part]:
            cause = _REFUSED.get(key) or f"is not supported; supported here: {', '.join(_KNOWN[part][:3])}"
            yield FieldError(f"kubeconfig.{part}.{clip(key)}", cause)


def _matching(entry: Document, part: str, key: str, pattern: str, described: str) -> str | None:
    if (value := entry.get(key)) is None:
        return None
    if not (isinstance(value, str) and re.fullmatch(pattern, value.strip())):
        raise InvalidError.at(f"kubeconfig.{part}.{key}", f"must be {described}")
    return value.strip()


def _server(cluster: Document) -> str:
    pattern = rf"https://({_HOST}|\[[0-9a-fA-F:.]+\])(:[0-9]{{1,5}})?(/[-A-Za-z0-9._~/%]*)?"
    described = "an https URL with no login, such as https://k8s.example.com:6443"
    if server := _matching(cluster, "cluster", "server", pattern, described):
        # Both raise if the host or the port is out of range.
        with suppress(ValueError):
            if (url := urlsplit(server)).port != 0 and str(url.hostname).encode("idna"):
                return server.rstrip("/")
    raise InvalidError.at("kubeconfig.cluster.server", f"must be {described}")


def _pem(entry: Document, part: str, key: str) -> str | None:
    if (value := entry.get(key)) is None:
        return None
    try:
        return b64decode("".join(str(value).split()), validate=True).decode()
    except ValueError:
        raise InvalidError.at(f"kubeconfig.{part}.{key}", "must be PEM in base64") from None


def _certificate(user: Document) -> KeyPair | None:
    certificate, key = (_pem(user, "user", f"client-{name}-data") for name in ("certificate", "key"))
    if not (certificate or key):
        return None
    if not (certificate and key):
        raise InvalidError.at("kubeconfig.user", "needs both client-certificate-data and client-key-data")
    if cause := pair_fault(pair := KeyPair(certificate, key)):
        raise InvalidError.at("kubeconfig.user.client-certificate-data", cause)
    return pair
