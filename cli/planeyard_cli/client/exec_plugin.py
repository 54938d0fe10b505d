"""Lets kubectl fetch short-lived credentials through this command, and caches them between its runs."""

import fcntl
import hashlib
import json
import os
import sys
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from planeyard_cli.client.errors import CommandError, Exit
from planeyard_cli.client.kubeconfig_file import write_private
from planeyard_cli.client.rest import Json, call, path_to, setting

DEFAULT_TTL = 900
_API_VERSION = "client.authentication.k8s.io/v1"
# A credential is replaced this long before its end, or a fifth of its lifetime if that is shorter.
_MARGIN = timedelta(minutes=1)
_TRUSTED_FOR = timedelta(seconds=30)


@dataclass(frozen=True)
class ExecLogin:
    tenant_id: str
    role: str
    ttl: int
    name: str | None

    def kubeconfig(self, issued: Json) -> Json:
        """Returns the issued kubeconfig with the plugin in place of its key. The API key is not written into it."""
        arguments = ["credentials", "exec", self.tenant_id, f"--role={self.role}", f"--ttl={self.ttl}"]
        plugin = {
            "apiVersion": _API_VERSION,
            "command": str(Path(sys.argv[0]).absolute()) if Path(sys.argv[0]).stem == "planeyard" else "planeyard",
            "args": [*arguments, *([f"--name={self.name}"] if self.name else [])],
            "env": [{"name": "PLANEYARD_URL", "value": setting("PLANEYARD_URL")}],
            "interactiveMode": "Never",
            "installHint": "Install the planeyard command, and make this kubeconfig again.",
        }
        config = parsed_kubeconfig(issued)
        config["users"][0]["user"] = {"exec": plugin}
        return config

    def issue(self) -> Json:
        """Returns a new credential, which is cached too."""
        with self._cache() as file:
            return self._issue_into(file)

    def exec_credential(self) -> Json:
        with self._cache() as file:
            if not self._is_usable(file):
                self._issue_into(file)
            return {"apiVersion": _API_VERSION, "kind": "ExecCredential", "status": _read(file)["status"]}

    def _is_usable(self, file: Path) -> bool:
        """Now and then this asks whether the tenant has a new CA, which also finds that the API key was revoked."""
        cached, now = _read(file), datetime.now(UTC)
        if not cached or datetime.fromisoformat(cached["status"]["expirationTimestamp"]) <= now:
            return False
        if now.timestamp() - file.stat().st_mtime < _TRUSTED_FOR.total_seconds():
            return True
        try:
            has_same_ca = self._ca() == cached["ca"]
        except CommandError as error:
            # A tenant serves on while Planeyard is down.
            if error.code != Exit.UNAVAILABLE:
                raise
            has_same_ca = True
        if has_same_ca:
            file.touch()
        return bool(has_same_ca)

    def _ca(self) -> list[Json]:
        certificates = call("GET", path_to("tenants", self.tenant_id))["status"]["certificates"]
        return [one for one in certificates if one["name"] == "ca"]

    def _issue_into(self, file: Path) -> Json:
        body = {"role": self.role, "ttlSeconds": self.ttl, "name": self.name}
        ca, issued = self._ca(), call("POST", path_to("tenants", self.tenant_id, "credentials"), body)
        write_private(file, json.dumps({"ca": ca, "status": _status_of(issued)}))
        return issued

    @contextmanager
    def _cache(self) -> Iterator[Path]:
        """Each API key has its own file. The lock keeps kubectls that start together from each asking for one."""
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "planeyard", "credentials")
        whose = json.dumps([setting("PLANEYARD_URL"), setting("PLANEYARD_TOKEN"), *astuple(self)])
        file = folder / f"{hashlib.sha256(whose.encode()).hexdigest()[:32]}.json"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with file.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield file
        except OSError as error:
            raise CommandError(Exit.FAILED, f"{folder}: {error.strerror}. XDG_CACHE_HOME can name another") from None


def parsed_kubeconfig(issued: Json) -> Json:
    from planeyard_core.models.documents import load_yaml

    config: Json = load_yaml(issued["kubeconfig"].encode(), "kubeconfig")
    return config


def _status_of(issued: Json) -> Json:
    user = parsed_kubeconfig(issued)["users"][0]["user"]
    created, expires = (datetime.fromisoformat(issued[name]) for name in ("createdAt", "expiresAt"))
    until = expires - min(_MARGIN, (expires - created) / 5)
    return {
        "clientCertificateData": b64decode(user["client-certificate-data"]).decode(),
        "clientKeyData": b64decode(user["client-key-data"]).decode(),
        "expirationTimestamp": f"{until.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
    }


def _read(file: Path) -> Json:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads(file.read_text()))
    return {}
