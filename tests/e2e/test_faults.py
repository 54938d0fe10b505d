import signal
from concurrent.futures import ThreadPoolExecutor

from tests.support.rest import ready_condition
from tests.support.waiting import until


def halt_worker_midway(installation, tenant):
    """Stops the worker in the middle of a pass that has already written something for the tenant."""
    halfway = (
        "SELECT 1 FROM work JOIN tenant_keys ON tenant_id = subject_id "
        "WHERE tenant_id = %s AND lease_until IS NOT NULL AND sealed_leaves IS NOT NULL"
    )

    def caught():
        installation.control.send("worker", signal.SIGSTOP)
        if installation.sql(halfway, tenant["id"]):
            return True
        installation.sql("UPDATE work SET due_at = now() WHERE subject_id = %s AND lease_until IS NULL", tenant["id"])
        installation.control.send("worker", signal.SIGCONT)
        return False

    until(caught, "the worker is in a pass", period=0.02)


def assert_usable_and_settled(installation, tenant):
    kubeconfig = installation.secrets(tenant)["admin-kubeconfig"]["admin.conf"]
    assert installation.kubectl_with(kubeconfig).works("get", "nodes")
    assert len(installation.beside(tenant).items("pods")) == 1
    assert len(installation.beside(tenant).items("replicasets")) == 1


def test_a_tenant_requested_while_redis_and_the_workers_are_down_becomes_ready(installation, api, new_name):
    with installation.stopped("worker", "redis"):
        tenant = api.create(new_name())
        assert api.outcome(tenant, 2)["state"] == "pending"

    assert api.settle(tenant)["status"]["phase"] == "Ready"
    assert_usable_and_settled(installation, tenant)


def test_running_workers_carry_on_after_redis_and_postgresql_restart(installation, api, new_name):
    with installation.stopped("redis", "postgres"):
        assert api.get("/tenants").status_code == 503
    until(lambda: api.get("/readyz").is_success, "the database is back")

    assert api.settle(api.create(new_name()))["status"]["phase"] == "Ready"


def test_tenants_made_at_once_converge_though_the_broker_is_flushed_and_the_worker_killed(installation, api, new_name):
    with ThreadPoolExecutor(5) as pool:
        tenants = list(pool.map(api.create, map(new_name, "abcde")))
        halt_worker_midway(installation, tenants[0])
        installation.flush_broker()
        installation.control.send("worker", signal.SIGKILL)

        # Each is checked the moment that it first says Ready.
        list(pool.map(lambda tenant: assert_usable_and_settled(installation, api.settle(tenant)), tenants))


def test_a_late_creation_for_a_deleted_tenant_is_swept(installation, api, new_name):
    tenant = api.create(new_name(), spec={"controlPlane": {"deployment": {"replicas": 0}}})
    api.succeed(tenant)
    api.succeed(api.remove(tenant))
    namespace = tenant["status"]["namespace"]

    installation.kubectl("create", "namespace", namespace)
    installation.kubectl("label", "namespace", namespace, f"planeyard.io/tenant-id={tenant['id']}")

    until(lambda: not installation.kubectl.get("namespace", namespace), "the namespace is removed again")
    assert api.get(f"/tenants/{tenant['id']}").status_code == 404


def test_outages_show_in_conditions_and_end_unaided(installation, api, new_name):
    def reason(tenant):
        return ready_condition(api.read(tenant))["reason"]

    doomed = api.settle(api.create(new_name("doomed"), spec={"controlPlane": {"deployment": {"replicas": 0}}}))
    with installation.stopped("tenant-etcd"):
        with installation.stopped("kube-apiserver"):
            tenant = api.create(new_name(), spec={"dataStore": "etcd"})
            until(lambda: reason(tenant) == "ClusterUnreachable", "the cluster's outage shows")
        deleting = api.remove(doomed)
        until(lambda: reason(tenant) == reason(doomed) == "DataStoreUnreachable", "the datastore's outage shows")
        assert installation.beside(tenant).items("deployments") == []
        assert api.read(doomed)["status"]["phase"] == "Deleting"

    assert api.settle(tenant)["status"]["phase"] == "Ready"
    api.succeed(deleting)


def test_no_process_has_logged_an_error(installation):
    for name in ("api", "worker", "dispatcher"):
        lines = installation.sandbox.log_file(name).read_text().splitlines()
        assert [line for line in lines if '"level": "error"' in line and '"logger": "planeyard' in line] == []
