"""Each test has a database and a clock of its own. The cluster and the datastores are emptied or shared by name."""

import gc
import signal
import threading
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
import yaml
from structlog.testing import capture_logs

from planeyard_sandbox.programs.cache import KUBERNETES_VERSION
from planeyard_worker.kube.clusters import ManagementCluster
from planeyard_worker.kube.connect import management_client
from planeyard_worker.runtime.dispatcher.marks import MarkWriters
from planeyard_worker.runtime.dispatcher.watches import Watches
from tests.support import waiting
from tests.support.controller.cluster import running_cluster
from tests.support.controller.planeyard import InProcess, WorkingRest
from tests.support.controller.saved_tenant import SavedTenant
from tests.support.controller.team import Team
from tests.support.servers.api_thread import api_thread
from tests.support.servers.clock import standing_clock
from tests.support.servers.database import fill, new_store
from tests.support.servers.ports import reserve_port
from tests.support.specs import addons, deployment

# The servers keep the real time, and refuse a certificate from their future. So the clock starts in the past, and a
# test can move it by hours and still have new ones accepted.
START = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=12)
WITH_TENANT = "with_tenant"


def empty(cluster):
    waiting.until(cluster.empty, "the cluster is empty", period=0.02, sparing=False)


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    empty(shared_cluster)


@pytest.fixture(scope="session")
def template(shared_cluster, postgres):
    version = f"v{KUBERNETES_VERSION}"
    spec = {"kubernetes": {"version": version}} | deployment(replicas=1) | addons(coreDNS={}, kubeProxy={})
    catalog = {
        "unisolated": True,
        "versions": [version],
        "dataStores": [{"name": "etcd", "spec": shared_cluster.store("etcd").spec()}],
        "plans": [{"name": "standard", "default": True, "dataStores": ["etcd"], "backupSchedule": None, "spec": spec}],
        "backupUrl": (shared_cluster.scratch / "backups").as_uri(),
    }
    with new_store(postgres) as store:
        assert fill(store, catalog).key
        # An allowance comes back only as the clock moves.
        store.sql("UPDATE api_keys SET requests_per_minute = 1000000")
        yield store


@pytest.fixture(scope="session")
def served(shared_cluster, postgres, template):
    """The API and the dispatcher's watches run for good, on a database that each test replaces with a new one."""
    with new_store(postgres, template) as store, api_thread(store) as url:
        first = ManagementCluster(management_client(shared_cluster.planeyards_kubeconfig), store.database)
        Watches(first, store.database, MarkWriters(store.database)).start(threading.Event())
        yield store, url


@pytest.fixture
def store(postgres, template):
    with new_store(postgres, template) as store:
        yield store


@pytest.fixture(scope="session")
def control_planes():
    return {}


@pytest.fixture(scope="session")
def planeyard_from(shared_cluster, served, postgres, template, control_planes):
    """Planeyard on a new copy of the database of that name."""
    store, url = served

    @contextmanager
    def started(database):
        postgres.replace(store.name, database)
        with standing_clock(store, START) as clock, WorkingRest(url, template.key) as api:
            installation = InProcess(shared_cluster, store, api, clock, control_planes)
            installation.check_datastore("etcd")
            yield installation

    return started


@pytest.fixture(scope="session")
def saved_tenant(shared_cluster, served, postgres, template, planeyard_from):
    with planeyard_from(template.name) as installation:
        saved = SavedTenant(installation)
    postgres.rename(served[0].name, WITH_TENANT)
    empty(shared_cluster)
    # As in a worker: what exists by now lives for good, so the collector need not look through it again.
    gc.freeze()
    return saved


@pytest.fixture
def logs():
    with capture_logs() as entries:
        yield entries
    print(*(entry for entry in entries if entry["log_level"] != "debug"), sep="\n")
    assert [entry for entry in entries if entry["log_level"] == "error"] == []


@pytest.fixture
def installation(request, cluster, template, planeyard_from, saved_tenant, control_planes, logs):
    with planeyard_from(WITH_TENANT if "tenant" in request.fixturenames else template.name) as started:
        yield started
    for tenant_id in control_planes.keys() - {saved_tenant.tenant["id"]}:
        control_planes.pop(tenant_id).stop()


@pytest.fixture
def clock(installation):
    return installation.clock


@pytest.fixture
def api(installation):
    return installation.api


@pytest.fixture
def until(installation):
    return installation.until


@pytest.fixture
def tenant(installation, saved_tenant):
    return saved_tenant.bring_back(installation)


@pytest.fixture
def admin(installation, tenant, saved_tenant):
    return installation.kubectl_with(saved_tenant.kubeconfig)


@pytest.fixture
def team(installation):
    return Team(installation)


@pytest.fixture
def cluster_outage(installation, tmp_path):
    """Inside it, the worker finds nothing at the management cluster's address."""
    config = yaml.safe_load(installation.sandbox.kubeconfig.read_text())
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{reserve_port()}"
    (tmp_path / "dead.kubeconfig").write_text(yaml.safe_dump(config))

    @contextmanager
    def outage():
        installation.restart_worker(kubeconfig=tmp_path / "dead.kubeconfig")
        yield
        installation.restart_worker()

    return outage


@pytest.fixture
def own_server(cluster):
    """Starts one more server of a kind, which the test may stop."""
    started = []

    def start(kind):
        name = f"own-{uuid4().hex[:6]}"
        started.append(
            type("Own", (kind,), {"name": name, "port": 7000, "daemon": name})(cluster.sandbox, cluster.programs)
        )
        started[-1].start(nullcontext)
        return started[-1]

    yield start
    for server in started:
        cluster.control.stop(server.daemon, signal.SIGINT)
