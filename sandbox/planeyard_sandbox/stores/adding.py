"""Starts a datastore and registers it, for `planeyard sandbox add-datastore`."""

from planeyard_core.spec.images import KINE_IMAGE
from planeyard_sandbox.api import api_client, body_of
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.programs import images
from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.programs.go_programs import KINE, built
from planeyard_sandbox.shell import eventually
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.supervisor.control import import_everywhere


def start_store(store: Store, progress: Progress) -> None:
    if store.uses_kine:
        programs = store.programs
        kine, busybox = built(programs, KINE, progress), programs.system / "bin/busybox"
        recipe = (KINE, images.RECIPE_REVISION)
        folder = programs.cached(
            "kine-image",
            recipe,
            lambda folder: images.assemble_kine(folder / "kine.tar", KINE_IMAGE, kine, busybox),
        )
        import_everywhere(store.sandbox, folder, store.env)
    store.start(progress)


def register(store: Store) -> None:
    """A datastore that is registered already keeps its settings."""
    with api_client(store.sandbox) as api:
        answer = api.post("/datastores", json={"name": store.name, "spec": store.spec()})
        if answer.status_code not in (202, 409):
            raise SandboxError(f"The datastore {store.name} was refused: {answer.json()['detail']}")
        for cluster in store.sandbox.at(None).state.clusters:
            if (found := api.get(f"/clusters/{cluster.name}")).is_success:
                listed = sorted({*found.json()["dataStores"], store.name})
                body_of(api.patch(f"/clusters/{cluster.name}", json={"dataStores": listed}))
    wait_until_ready(store)


def wait_until_ready(store: Store) -> None:
    causes = [""]

    def is_ready() -> bool:
        with api_client(store.sandbox) as api:
            answer = api.get(f"/datastores/{store.name}", params={"wait": 5})
        status = answer.raise_for_status().json()["status"]
        causes.append(status["conditions"][0]["message"])
        return bool(status["ready"])

    if not eventually(is_ready, 60):
        raise SandboxError(f"The datastore {store.name} is not ready: {causes[-1]}")
