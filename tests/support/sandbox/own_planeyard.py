"""A second Planeyard on a sandbox's cluster, with PostgreSQL, Redis and processes that one test may stop and kill."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from planeyard_core.migrations import migrate
from planeyard_sandbox.programs.cache import KUBERNETES_VERSION
from tests.support.clients.rest import Rest
from tests.support.sandbox.handles import Handles
from tests.support.sandbox.installation import Installation
from tests.support.servers.database import new_store
from tests.support.servers.ports import reserve_port
from tests.support.servers.postgres import Postgres, Rows, running_postgres
from tests.support.servers.processes import Process, Server, api_process, errors_in, planeyard_process
from tests.support.specs import deployment


class OwnPlaneyard(Handles):
    def __init__(self, installation: Installation, postgres: Postgres, server: Server, folder: Path) -> None:
        super().__init__(installation.sandbox, installation.scratch, Rest(server.url, server.token), server.store.url)
        self.postgres, self.server = postgres, server
        self.metrics_port, redis_port = reserve_port(), reserve_port()
        self.redis_url = f"redis://127.0.0.1:{redis_port}/0"
        redis = [self.programs["redis-server"], "--bind", "127.0.0.1", "--port", redis_port, "--save", ""]
        self.redis = Process(redis, {}, folder / "redis.log")
        places = {"PLANEYARD_REDIS_URL": self.redis_url, "PLANEYARD_KUBECONFIG": str(self.sandbox.kubeconfig)}
        env = server.store.environment | places
        self.worker = planeyard_process("worker", env | {"PLANEYARD_METRICS_PORT": str(self.metrics_port)}, folder)
        self.dispatcher = planeyard_process("dispatcher", env, folder)

    def sql(self, statement: str, *parameters: object) -> Rows:
        return self.server.store.run_sql(statement, *parameters)


@contextmanager
def own_planeyard(installation: Installation, folder: Path) -> Iterator[OwnPlaneyard]:
    version = f"v{KUBERNETES_VERSION}"
    catalog = {
        "unisolated": True,
        "versions": [version],
        "dataStores": [{"name": "etcd", "spec": installation.store("etcd").spec()}],
        "plans": [{"name": "standard", "default": True, "spec": deployment(replicas=1)}],
    }
    with running_postgres() as postgres, new_store(postgres) as store:
        migrate(store.database)
        store.seed(catalog)
        with api_process(store, folder) as server:
            own = OwnPlaneyard(installation, postgres, server, folder)
            with own.redis.running(), own.worker.running(), own.dispatcher.running():
                assert own.api.datastore("etcd")["status"]["ready"]
                yield own
            # Its worker may be in any state by now, so the tenants' pods are ended without it.
            for tenant in own.api.tenants():
                own.beside(tenant)("delete", "deployments,pods", "--all", "--grace-period=1", "--wait=false")
                own.kubectl("delete", "namespace", tenant["status"]["namespace"], "--ignore-not-found", "--wait=false")
    assert errors_in(own.worker.log, own.dispatcher.log) == []
