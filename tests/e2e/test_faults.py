"""Planeyard's processes, PostgreSQL and Redis under faults. They are the test's own, on the sandbox's cluster."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import redis

from tests.support.specs import ASLEEP
from tests.support.waiting import until


def call_for_a_pass(own, tenant):
    """Unless one is under way, whose worker may be frozen with the row locked."""
    idle = "SELECT subject_id FROM work WHERE subject_id = %s AND lease_until IS NULL FOR UPDATE SKIP LOCKED"
    own.sql(f"UPDATE work SET due_at = now() WHERE subject_id = ({idle})", tenant["id"])


def kill_worker_midway_and_flush_broker(own, tenant):
    """In the middle of a pass that has already written something for the tenant."""
    halfway = (
        "SELECT 1 FROM work JOIN control_plane_keys ON control_plane_id = subject_id "
        "WHERE subject_id = %s AND lease_until IS NOT NULL AND sealed_leaves IS NOT NULL"
    )

    def caught():
        own.worker.send(signal.SIGSTOP)
        if own.sql(halfway, tenant["id"]):
            return True
        call_for_a_pass(own, tenant)
        own.worker.send(signal.SIGCONT)
        return False

    until(caught, "the worker is in a pass", period=0.02)
    with own.worker.stopped(), redis.Redis.from_url(own.redis_url) as broker:
        broker.flushall()


def assert_usable_and_settled(own, tenant):
    kubeconfig = own.secrets(tenant)["admin-kubeconfig"]["admin.conf"]
    assert own.kubectl_with(kubeconfig).works("get", "nodes")
    assert len(own.beside(tenant).items("pods")) == 1
    assert len(own.beside(tenant).items("replicasets")) == 1


def test_no_request_is_lost_with_redis_postgresql_or_a_worker_and_one_that_is_told_to_stop_finishes_its_pass(own):
    with own.worker.stopped(), own.redis.stopped():
        tenant = own.api.create("patient")
        assert own.api.outcome(tenant, 1)["state"] == "pending"
    kill_worker_midway_and_flush_broker(own, tenant)
    # This spares the test the 15 s that the dead worker's leases would last.
    own.sql("UPDATE work SET lease_until = now() WHERE lease_until > now()")

    assert own.api.settle(tenant)["status"]["phase"] == "Ready"
    assert_usable_and_settled(own, tenant)

    with own.redis.stopped():
        own.postgres.stop()
        assert own.api.get("/tenants").status_code == 503
        own.postgres.start()
    assert own.api.settle(own.api.create("later", spec=ASLEEP))["status"]["phase"] == "Sleeping"

    is_waiting = "SELECT 1 FROM pg_locks WHERE relation = 'grants'::regclass AND NOT granted"
    with psycopg.connect(own.database_url) as connection:
        connection.execute("LOCK TABLE grants")
        call_for_a_pass(own, tenant)
        until(lambda: own.sql(is_waiting), "a pass waits for the table")
        own.dispatcher.stop()
        own.worker.send(signal.SIGTERM)
    until(lambda: not own.worker.runs(), "the worker has ended")
    assert own.sql("SELECT 1 FROM work WHERE subject_id = %s AND lease_until IS NOT NULL", tenant["id"]) == []


@pytest.mark.release
def test_tenants_made_at_once_converge_though_the_broker_is_flushed_and_the_worker_killed(own):
    with ThreadPoolExecutor(5) as pool:
        tenants = list(pool.map(own.api.create, "abcde"))
        kill_worker_midway_and_flush_broker(own, tenants[0])

        # Each is checked the moment that it first says Ready.
        list(pool.map(lambda tenant: assert_usable_and_settled(own, own.api.settle(tenant)), tenants))
