"""Renders the flags with which the API server reaches its prefix in etcd."""

from collections.abc import Iterable

from planeyard_core.spec.reserved import PKI_FOLDER
from planeyard_worker.render.blueprint import Storage


class EtcdStorage(Storage):
    uses_kine = False

    def api_server_flags(self) -> dict[str, str]:
        overrides = [f"{resource}#{_urls(endpoints, ';')}" for resource, endpoints in self.overrides.items()]
        return {
            "etcd-servers": _urls(self.access.endpoints, ","),
            **({"etcd-servers-overrides": ",".join(overrides)} if overrides else {}),
            "etcd-prefix": f"/{self.name}",
            "etcd-cafile": f"{PKI_FOLDER}/etcd/ca.crt",
            "etcd-certfile": f"{PKI_FOLDER}/etcd/server.crt",
            "etcd-keyfile": f"{PKI_FOLDER}/etcd/server.key",
        }

    @property
    def compaction_interval(self) -> str:
        """Compaction covers the whole store, so it is not one tenant's to do, and this interval never passes.

        With 0 the API server would also stop reading how far others have compacted, and go on serving old lists.
        """
        return "876000h"


def _urls(endpoints: Iterable[str], separator: str) -> str:
    return separator.join(f"https://{endpoint}" for endpoint in endpoints)
