"""SQLite needs no server, only a StorageClass. Local volumes are made in advance, since there is no provisioner."""

import json
from uuid import uuid4

from planeyard_core.models.base import Document
from planeyard_sandbox.layout import NODE_NAME
from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.shell import run
from planeyard_sandbox.stores.base import Store

STORAGE_CLASS = "local"

_SPARE_VOLUMES = 20


class Sqlite(Store):
    name = "sqlite"

    def start(self, progress: Progress) -> None:
        kubectl = [
            self.programs["kubectl"],
            f"--kubeconfig={self.sandbox.kubeconfig}",
            f"--cache-dir={self.sandbox.folder}/kubectl-cache",
        ]
        volumes = json.loads(run(*kubectl, "get", "persistentvolumes", "--output=json", env=self.env))["items"]
        spare = sum("claimRef" not in volume["spec"] for volume in volumes)
        storage_class = {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": STORAGE_CLASS},
            "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "Immediate",
        }
        items = [storage_class, *(self._new_volume() for _ in range(_SPARE_VOLUMES - spare))]
        run(
            *kubectl,
            "apply",
            "--filename=-",
            stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}),
            env=self.env,
        )

    def spec(self) -> Document:
        return {"driver": "SQLite", "sqlite": {"storageClassName": STORAGE_CLASS}}

    def _new_volume(self) -> Document:
        name = f"local-{uuid4().hex[:8]}"
        (self.folder / name).mkdir(parents=True)
        node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE_NAME]}
        spec = {
            "storageClassName": STORAGE_CLASS,
            "capacity": {"storage": "4Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": f"{self.home}/{name}"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [node]}]}},
        }
        return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}
