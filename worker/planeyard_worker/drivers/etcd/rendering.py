"""Renders the flags with which the API server reaches its prefix in etcd."""

from planeyard_core.spec.reserved import PKI_FOLDER
from planeyard_worker.render.blueprint import Storage


class EtcdStorage(Storage):
    uses_kine = False

    def api_server_flags(self) -> dict[str, str]:
        return {
            "etcd-servers": ",".join(f"https://{endpoint}" for endpoint in self.access.endpoints),
            "etcd-prefix": f"/{self.name}",
            # Compaction covers the whole store, so it is not one tenant's to do.
            "etcd-compaction-interval": "0",
            "etcd-cafile": f"{PKI_FOLDER}/etcd/ca.crt",
            "etcd-certfile": f"{PKI_FOLDER}/etcd/server.crt",
            "etcd-keyfile": f"{PKI_FOLDER}/etcd/server.key",
        }
