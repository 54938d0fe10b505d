"""Starts a sandbox's programs and waits for each. Every step can be repeated on a running sandbox."""

import os
import shutil
from contextlib import nullcontext, suppress
from functools import partial

import httpx
import psycopg
import redis

from planeyard_core.access.service import add_admin_key, revoke_admin_key
from planeyard_core.catalog.schemas import Catalog
from planeyard_core.catalog.service import seed
from planeyard_core.clusters.changes import save_settings
from planeyard_core.clusters.repository import get_cluster
from planeyard_core.clusters.schemas import ClusterSettings
from planeyard_core.errors import NotFoundError
from planeyard_core.manifests.crds import crds_yaml
from planeyard_core.migrations import migrate
from planeyard_core.plans.member_fields import MemberField
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.resource import GROUP, PLURAL, VERSION
from planeyard_sandbox import routes
from planeyard_sandbox.daemons import PLANEYARD_PROCESSES, POSTGRES_DATA, daemons
from planeyard_sandbox.dns import HOSTS_FILE, write_records
from planeyard_sandbox.layout import NOBODY, Sandbox
from planeyard_sandbox.node.config import CONFIG, write_config, write_server_config
from planeyard_sandbox.node.init import READY_FILE
from planeyard_sandbox.node.pki import ensure_pki
from planeyard_sandbox.node.readiness import is_node_ready, kubectl_output
from planeyard_sandbox.programs.cache import KUBERNETES_VERSION, Programs
from planeyard_sandbox.shell import run
from planeyard_sandbox.stores.adding import wait_until_ready
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.supervisor.control import Control
from planeyard_sandbox.supervisor.process import NODE, Program


class Startup:
    def __init__(self, sandbox: Sandbox, programs: Programs) -> None:
        self._sandbox = sandbox
        self._programs = programs
        self._control = Control(sandbox)
        self._daemons = daemons(sandbox, programs)
        self._env = {"PATH": programs.path}
        self._kubectl = sandbox.kubectl(programs["kubectl"])
        self._ask = partial(kubectl_output, sandbox, programs)
        self._is_new = not sandbox.state.token
        self._etcd = Etcd(sandbox, programs)
        self._began = utc_now()

    def namespaces(self) -> None:
        sandbox, ready_file = self._sandbox, self._sandbox.node_folder / READY_FILE
        if not self._control.is_running():
            ensure_pki(sandbox)
            write_config(sandbox, self._programs)
            write_server_config(sandbox)
            ready_file.unlink(missing_ok=True)
            # Its process id belongs to a namespace that is gone, and may mean another process in the new one.
            (sandbox.node_folder / "postgres/data/postmaster.pid").unlink(missing_ok=True)
            routes.disconnect(self._programs["ip"], sandbox.addresses)
            self._control.launch()
        self._start(NODE)
        self._control.wait_until(NODE, ready_file.exists)
        routes.connect(self._programs["ip"], sandbox.addresses)

    def stores(self, warm_pool: int) -> None:
        sandbox = self._sandbox
        # The slow starters get going while the stores are set up.
        self._start("etcd", "kube-apiserver", "containerd", "tenant-etcd", "redis")
        self._create_postgres()
        self._start("postgres")
        self._control.wait_until("postgres", self._ensure_database)
        self._control.wait_until("redis", self._redis_answers)
        self._etcd.start(nullcontext)
        database = Database(sandbox.database_url())
        migrate(database)
        if not sandbox.state.token:
            self._seed(database, warm_pool)
        # The node enforces no NetworkPolicy, unless its user has seen to that and has said so.
        with database.transaction() as session:
            cluster = get_cluster(session, None)
            save_settings(session, cluster, ClusterSettings.parse({"unisolated": True} | cluster.settings))
        database.close()

    def cluster(self) -> None:
        self._control.import_images(self._programs.images, self._env)
        self.install_crds()
        self._start("kubelet", "kube-controller-manager", "kube-scheduler", "kube-proxy", "coredns")

    def install_crds(self) -> None:
        self._control.wait_until("kube-apiserver", lambda: self._ask("get", "--raw=/readyz"))
        apply = ("apply", "--server-side", "--force-conflicts", "--filename=-")
        run(*self._kubectl, *apply, stdin=crds_yaml(), env=self._env)
        # `kubectl wait` would fail on a CRD that has no conditions yet.
        resources = f"--raw=/apis/{GROUP}/{VERSION}/{PLURAL}?limit=1"
        self._control.wait_until("kube-apiserver", lambda: self._ask("get", resources))

    def planeyard(self) -> None:
        # The worker cannot start without this file, and a sandbox that runs on from an earlier release has none.
        if not (self._sandbox.node_folder / "config" / HOSTS_FILE).exists():
            write_records(self._sandbox, {})
        self._start(*PLANEYARD_PROCESSES, "image-watch")
        self._control.wait_until("api", self._api_answers)
        self._control.wait_until("kubelet", lambda: is_node_ready(self._sandbox, self._programs, self._began))
        self._control.wait_until("worker", self._worker_listens)
        self._control.wait_until("dispatcher", self._dispatcher_listens)
        self._control.wait_until("worker", lambda: self._ask("get", "validatingwebhookconfiguration/planeyard"))
        if self._is_new:
            wait_until_ready(self._etcd)

    def _start(self, *names: str) -> None:
        for name in names:
            self._control.start(self._daemons[name])

    def _create_postgres(self) -> None:
        home = self._sandbox.node_folder / "postgres"
        if (home / "data").exists():
            return
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        os.chown(home, NOBODY, NOBODY)
        flags = [
            "--username=planeyard",
            f"--pwfile={CONFIG}/postgres-password",
            "--encoding=UTF8",
            "--no-locale",
        ]
        argv = ["initdb", f"--pgdata={POSTGRES_DATA}.new", "--auth=scram-sha-256", *flags]
        self._control.run(Program("initdb", argv, self._env, user=NOBODY, once=True))
        (home / "data.new").rename(home / "data")

    def _ensure_database(self) -> bool:
        try:
            with psycopg.connect(self._sandbox.database_url("postgres"), autocommit=True, connect_timeout=3) as admin:
                if not admin.execute("SELECT 1 FROM pg_database WHERE datname = 'planeyard'").fetchone():
                    admin.execute("CREATE DATABASE planeyard")
        except psycopg.OperationalError:
            return False
        return True

    def _redis_answers(self) -> bool:
        with suppress(redis.RedisError), self._redis() as client:
            return bool(client.ping())
        return False

    def _redis(self) -> redis.Redis:
        return redis.Redis.from_url(self._sandbox.redis_url, socket_timeout=3)

    def _seed(self, database: Database, warm_pool: int) -> None:
        sandbox, version = self._sandbox, f"v{KUBERNETES_VERSION}"
        store = {"name": self._etcd.name, "spec": self._etcd.spec()}
        spec = {"kubernetes": {"version": version}, "controlPlane": {"deployment": {"replicas": 1}}}
        # By default kube-proxy resizes the kernel's connection table, which the nodes share with the host.
        guest = {"conntrack": {"maxPerCore": 0}, "oomScoreAdj": 0}
        addons = {"addons": {"coreDNS": {}, "kubeProxy": {"configuration": guest}}}
        plan = {"name": "standard", "default": True, "spec": spec | addons, "egressCidrs": [sandbox.addresses.workers]}
        settable = [MemberField.VERSION, MemberField.REPLICAS, MemberField.OIDC, MemberField.AUDIT]
        plan |= {"memberFields": settable, "warmPool": warm_pool}
        contents = {"versions": [version], "dataStores": [store], "plans": [plan]}
        catalog = Catalog.parse(contents).model_copy(update={"backup_url": (sandbox.folder / "backups").as_uri()})
        seed(database, Vault(sandbox.state.master_key), catalog)
        # An interrupted start may have stored a key that nobody knows.
        with suppress(NotFoundError):
            revoke_admin_key(database, "sandbox")
        sandbox.state.token = add_admin_key(database, "sandbox")
        sandbox.save(sandbox.state)

    def _api_answers(self) -> bool:
        with suppress(httpx.HTTPError):
            return httpx.get(f"{self._sandbox.url}/readyz", trust_env=False).is_success
        return False

    def _worker_listens(self) -> bool:
        with self._redis() as client:
            return any(connection["cmd"] == "brpop" for connection in client.client_list())

    def _dispatcher_listens(self) -> bool:
        with psycopg.connect(self._sandbox.database_url()) as connection:
            listening = "SELECT 1 FROM pg_stat_activity WHERE query = 'LISTEN planeyard_work'"
            return connection.execute(listening).fetchone() is not None
