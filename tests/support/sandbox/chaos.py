"""Faults, customers who carry on through them, and what must hold afterwards."""

import json
import random
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, cycle
from uuid import uuid4

import httpx
import psycopg
import redis

from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_sandbox.daemons import cluster_daemons, daemons
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.supervisor.control import cluster_control
from tests.support.clients.kubectl import Kubectl
from tests.support.clients.rest import Json, Rest, expect
from tests.support.load.writer import writing
from tests.support.sandbox.installation import Installation
from tests.support.servers.stores import names_in
from tests.support.specs import deployment
from tests.support.waiting import until

_PROCESSES = ("worker", "second-worker", "dispatcher", "api")
_SECOND = "second"
FAULTS = (
    *((verb, name) for verb in ("kill", "freeze") for name in _PROCESSES),
    ("flush", "redis"),
    *(("restart", name) for name in ("redis", "postgres", "kube-apiserver")),
    *((verb, _SECOND) for verb in ("restart", "freeze")),
)
# Not the sandbox's etcd 3.4.16, which fails requests in flight whenever any login changes.
# See docs/operating/data/datastores.md.
_STORES = ("etcd36", "postgresql")
_MOST_ALIVE, _ROLLED = 6, 6
_WARM_PLAN = "warm"
_IN_POOL = "SELECT namespace, storage_name FROM control_planes WHERE pool_id IS NOT NULL"


@dataclass
class Order:
    """What a customer has been told of one tenant."""

    tenant: Json
    edits: int = 0
    rolled: int = 0
    """This many rollouts have changed it."""
    is_deleted: bool = False


@dataclass
class Outcome:
    requests: int = 0
    claims: int = 0
    rollouts: int = 0
    writes: int = 0
    seconds_to_settle: float = 0
    seconds_to_controllers: float = 0
    breaches: list[str] = field(default_factory=list)


def _spec(edit: int) -> Json:
    return deployment(replicas=0, podAdditionalMetadata={"annotations": {"edit": str(edit)}})


class Customer:
    """Sends each request again until it has an answer, as a portal would."""

    def __init__(self, api: Rest, name: str, seed: int) -> None:
        self.orders: list[Order] = []
        self._api, self._name, self._random = Rest(str(api.base_url), api.token), name, random.Random(f"{seed}{name}")

    def run(self, done: threading.Event) -> None:
        for number in count():
            alive = [order for order in self.orders if not order.is_deleted]
            if len(alive) < 2 or (len(alive) < _MOST_ALIVE and self._random.random() < 0.3):
                self._create(f"{self._name}-{number}")
            else:
                (self._edit if self._random.random() < 0.7 else self._delete)(self._random.choice(alive))
            if done.wait(self._random.uniform(0.2, 1.2)):
                return

    def _create(self, name: str) -> None:
        body = {"name": name, "spec": _spec(0) | {"dataStore": self._random.choice(_STORES)}}
        answer, _ = self._send("POST", "/tenants", body, {"Idempotency-Key": str(uuid4())})
        self.orders.append(Order(expect(answer, 202)))

    def _edit(self, order: Order) -> None:
        path, order.edits = f"/tenants/{order.tenant['id']}", order.edits + 1
        answer, tries = self._send("PATCH", path, {"spec": _spec(order.edits)}, {"If-Match": order.tenant["etag"]})
        # An earlier try was stored, and its answer lost.
        is_done = tries > 1 and answer.status_code == httpx.codes.PRECONDITION_FAILED
        order.tenant = expect(self._send("GET", path, None, {})[0], 200) if is_done else expect(answer, 202)

    def _delete(self, order: Order) -> None:
        answer, tries = self._send("DELETE", f"/tenants/{order.tenant['id']}", None, {})
        assert answer.status_code in ((202, 404) if tries > 1 else (202,)), answer.text
        order.is_deleted = True
        answer, _ = self._send("POST", f"/tenants/{order.tenant['id']}/purge", None, {})
        assert answer.status_code in (202, 404), answer.text

    def _send(self, method: str, path: str, body: Json | None, headers: dict[str, str]) -> tuple[httpx.Response, int]:
        tries = count(1)

        def answered() -> tuple[httpx.Response, int] | None:
            number = next(tries)
            with suppress(httpx.TransportError):
                answer = self._api.request(method, path, json=body, headers=headers, timeout=5)
                if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                    return answer, number
            return None

        return until(answered, f"{method} {path} is answered", seconds=300)


class WarmCustomer(Customer):
    """Claims whatever the pool has ready, and gives back the tenant before it, so that few pods run at once."""

    def run(self, done: threading.Event) -> None:
        while not done.wait(self._random.uniform(0.2, 1.2)):
            if expect(self._send("GET", f"/plans/{_WARM_PLAN}", None, {})[0], 200)["warmReady"]:
                body = {"name": f"{self._name}-{len(self.orders)}", "plan": _WARM_PLAN}
                answer, _ = self._send("POST", "/tenants", body, {"Idempotency-Key": str(uuid4())})
                self.orders.append(Order(expect(answer, 202)))
                if len(self.orders) > 1:
                    self._delete(self.orders[-2])


class Provider(Customer):
    """Always has a rollout under way over tenants of its own: a refresh, or a relocation to the other cluster."""

    def prepare(self) -> None:
        for number in range(_ROLLED):
            body = {
                "labels": {"rolled": "yes"},
                "cluster": "local",
                "spec": _spec(0) | {"dataStore": _STORES[number % 2]},
            }
            self.orders.append(Order(self._api.settle(self._api.create(f"{self._name}-{number}", **body))))

    def run(self, done: threading.Event) -> None:
        relocations = ({"cluster": name, "acceptNewEndpoint": True} for name in (_SECOND, "local"))
        for change in cycle(change for relocation in relocations for change in (relocation, {"refresh": True})):
            body = {"selector": {"labels": {"rolled": "yes"}}, "change": change, "waves": [1, 2, "100%"]}
            rollout = expect(self._send("POST", "/rollouts", body, {"Idempotency-Key": str(uuid4())})[0], 202)
            while rollout["state"] == "running":
                rollout = expect(self._send("GET", f"/rollouts/{rollout['id']}?wait=3", None, {})[0], 200)
            assert (rollout["state"], rollout["counts"]["done"]) == ("completed", _ROLLED), rollout
            for order in self.orders:
                order.rolled += 1
            if done.is_set():
                return


class Saboteur:
    def __init__(self, installation: Installation, seed: int) -> None:
        self._installation, self._control, self._random = installation, installation.control, random.Random(seed)
        self._programs = daemons(installation.sandbox, installation.programs)
        worker = self._programs["worker"]
        # The two share a host, where only one can listen on the admission webhook's port.
        env = {name: value for name, value in worker.env.items() if name != "PLANEYARD_ADMISSION_URL"}
        self._programs["second-worker"] = replace(worker, name="second-worker", env=env)
        self._control.start(self._programs["second-worker"])
        self._thaws: dict[str, float] = {}
        place = installation.place_of(_SECOND)
        self._second = cluster_control(place)
        self._programs[_SECOND] = next(
            one for one in cluster_daemons(place, installation.programs) if one.name == "kube-apiserver"
        )

    def faults(self, rounds: int) -> Iterator[tuple[str, str]]:
        """Each round has every fault once. The pauses are the pace of the faults, and wait for nothing."""
        for _ in range(rounds):
            for verb, name in self._random.sample(FAULTS, len(FAULTS)):
                time.sleep(self._random.uniform(1, 4))
                self._thaw(time.monotonic())
                self.require_no_crash()
                self._strike(verb, name)
                yield verb, name

    def finish(self) -> None:
        self._thaw(float("inf"))

    def require_no_crash(self) -> None:
        """The supervisor restarts a process that has ended by itself, so nothing else would show that."""
        for name in _PROCESSES:
            if (code := self._control.exit_code(name)) is not None:
                raise self._control.failure(name, f"ended by itself with code {code}")

    def _strike(self, verb: str, name: str) -> None:
        control, program = self._second if name == _SECOND else self._control, self._programs[name]
        if verb == "flush":
            until(self._flush, "Redis is there to be flushed")
        elif verb == "freeze":
            control.send(program.name, signal.SIGSTOP)
            # A worker may stay frozen for longer than its leases last.
            self._thaws[name] = time.monotonic() + self._random.uniform(
                2, 25 if "worker" in name or name == _SECOND else 6
            )
        else:
            # SIGQUIT is PostgreSQL's crash: it ends its children, and recovers at its next start.
            control.stop(program.name, signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
            control.start(program)

    def _flush(self) -> bool:
        with suppress(redis.RedisError):
            self._installation.flush_broker()
            return True
        return False

    def _thaw(self, now: float) -> None:
        for name in [name for name, due in self._thaws.items() if due <= now]:
            (self._second if name == _SECOND else self._control).send(self._programs[name].name, signal.SIGCONT)
            del self._thaws[name]


def _clusters(installation: Installation) -> dict[str, Kubectl]:
    return {"local": installation.kubectl, _SECOND: installation.kubectl_of(_SECOND)}


def _authorities(installation: Installation) -> set[tuple[str, str]]:
    """Each namespace with its CA, from the clusters that answer."""
    asking = ("get", "secrets", "--all-namespaces", f"--selector={TENANT_LABEL}", "-ojson")
    answers = (kubectl.attempt(*asking) for kubectl in _clusters(installation).values())
    items = (item for answer in answers if answer.returncode == 0 for item in json.loads(answer.stdout)["items"])
    found = (item for item in items if re.fullmatch(r"(\w+-\d+|cp-\w+|witness)-ca", item["metadata"]["name"]))
    return {(item["metadata"]["namespace"], item["data"]["ca.crt"]) for item in found}


def _unsettled(installation: Installation) -> list[object]:
    try:
        return [
            *installation.sql("SELECT kind, stage, tenant_id FROM operations WHERE finished_at IS NULL"),
            *installation.sql(
                "SELECT resource_name, phase FROM control_planes "
                "WHERE deleted_at IS NULL AND pool_id IS NULL AND phase NOT IN ('Ready', 'Sleeping')"
            ),
        ]
    except psycopg.OperationalError as error:
        return [error]


def _breaches(installation: Installation, orders: list[Order], witness: Json, others: set[str]) -> Iterator[str]:
    def differ(what: str, found: object, wanted: object) -> list[str]:
        return [] if found == wanted else [f"{what}: {found} instead of {wanted}"]

    alive = [order for order in orders if not order.is_deleted]
    events = installation.api.events(type="operation.started")
    # Backups come by schedule, and a purge has an operation of its own only if the deletion has ended by then.
    started = [event for event in events if event["data"]["kind"] not in ("backup", "purge")]
    asked = {order.tenant["name"]: 1 + order.edits + order.rolled + order.is_deleted for order in orders} | {
        "witness": 1
    }
    yield from differ("operations", dict(Counter(event["data"]["tenantName"] for event in started)), asked)
    yield from differ(
        "failed operations", installation.sql("SELECT error_message FROM operations WHERE state = 'failed'"), []
    )
    living = [witness, *(order.tenant for order in alive)]
    yield from differ(
        "tenants", sorted(one["id"] for one in installation.api.tenants()), sorted(one["id"] for one in living)
    )
    clusters, ours = _clusters(installation), f"--selector={TENANT_LABEL}"
    written = [one for kubectl in clusters.values() for one in kubectl.items("deployments", "--all-namespaces", ours)]
    # What the pool has is left out here, and is looked for again once the pool has been emptied.
    pool = {name for row in installation.sql(_IN_POOL) for name in row}
    edits = {
        one["metadata"]["namespace"]: one["spec"]["template"]["metadata"]["annotations"].get("edit")
        for one in written
        if one["metadata"]["namespace"] not in pool
    }
    edited = {order.tenant["id"]: str(order.edits) for order in alive if order.tenant["plan"] != _WARM_PLAN}
    yield from differ("edits", edits, {one["status"]["namespace"]: edited.get(one["id"]) for one in living})
    yield from differ("claims", installation.api.plan(_WARM_PLAN)["warmHits"], _claims(orders))
    for name, kubectl in clusters.items():
        there = {one["status"]["namespace"] for one in installation.api.tenants(cluster=name)}
        yield from differ(f"namespaces on {name}", kubectl.names("namespaces", ours) - pool, there)
    for store in _STORES:
        ids = [one["id"] for one in living if one["status"]["dataStore"] == store]
        named = installation.sql(
            "SELECT storage_name, storage_user FROM control_planes WHERE id = ANY(%s::uuid[])", ids
        )
        wanted = {name for row in named for name in row}
        yield from differ(f"storage and logins on {store}", names_in(installation.store(store)) - others - pool, wanted)


def _claims(orders: list[Order]) -> int:
    return sum(order.tenant["plan"] == _WARM_PLAN and order.tenant["operation"]["warm"] for order in orders)


def _refill_and_empty(installation: Installation) -> list[str]:
    try:
        installation.keep_warm(1, _WARM_PLAN)
        installation.keep_warm(0, _WARM_PLAN)
        until(lambda: not installation.sql(_IN_POOL), "the pool's members are erased")
    except TimeoutError as error:
        return [str(error)]
    return []


def _add_bystanding_pod(installation: Installation) -> None:
    """It never starts, but only the garbage collector and the kubelet together can remove it."""
    kubectl, labels = installation.within("default"), {"bystander": "pod"}
    pod = {"nodeName": "sandbox", "containers": [{"name": "none", "image": "none", "imagePullPolicy": "Never"}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    kubectl.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "with-pod"}, "spec": spec})
    until(lambda: kubectl.names("pods", "--selector=bystander"), "the bystander has its pod")


def _controllers_return(installation: Installation) -> float:
    """When Kubernetes has observed a Deployment, and removed a pod and a namespace, that are none of Planeyard's."""
    kubectl = installation.within("default")
    for step in (
        ("delete", "deployment", "with-pod", "--wait=false", "--ignore-not-found"),
        ("create", "deployment", "bystander", "--image=none", "--replicas=0"),
        ("create", "namespace", "bystander"),
        ("delete", "namespace", "bystander", "--wait=false"),
    ):
        until(partial(kubectl.works, *step), "the cluster answers", period=0.5)

    def are_back() -> bool:
        is_left = kubectl.get("namespace/bystander") or kubectl.names("pods", "--selector=bystander")
        return bool(kubectl.get("deployment/bystander").get("status")) and not is_left

    until(are_back, "the cluster's controllers are back", seconds=240, period=1)
    return time.monotonic()


def run_chaos(installation: Installation, seed: int, rounds: int) -> Outcome:
    api, done, outcome = installation.api, threading.Event(), Outcome()
    others = {name for store in _STORES for name in names_in(installation.store(store))}
    witness = api.settle(api.create("witness", spec={"dataStore": _STORES[0]}))
    installation.add_cluster(_SECOND)
    saboteur, provider = Saboteur(installation, seed), Provider(api, "rolled", seed)
    provider.prepare()
    api.make("plans", name=_WARM_PLAN, spec=api.plan()["spec"], dataStores=[_STORES[0]], clusters=["local"])
    installation.keep_warm(1, _WARM_PLAN)
    customers = [Customer(api, "north", seed), Customer(api, "south", seed), WarmCustomer(api, "west", seed), provider]
    authorities = _authorities(installation)
    _add_bystanding_pod(installation)
    with writing(installation.client(witness), period=0.2) as writer, ThreadPoolExecutor(len(customers)) as pool:
        shopping = [pool.submit(customer.run, done) for customer in customers]
        try:
            for number, (verb, name) in enumerate(saboteur.faults(rounds), 1):
                print(f"fault {number}: {verb} {name}", flush=True)
                last_fault = time.monotonic()
                authorities |= _authorities(installation)
        finally:
            saboteur.finish()
            done.set()
        for customer in shopping:
            customer.result()
        controllers = pool.submit(_controllers_return, installation)
        orders = [order for customer in customers for order in customer.orders]

        def is_settled() -> bool:
            outcome.breaches = [f"unsettled: {what}" for what in _unsettled(installation)]
            if not outcome.breaches:
                try:
                    outcome.breaches = list(_breaches(installation, orders, witness, others))
                except (SandboxError, httpx.TransportError) as error:
                    outcome.breaches = [f"still down: {error}"]
            return not outcome.breaches

        with suppress(TimeoutError):
            until(is_settled, "all has settled", seconds=240, period=1)
        outcome.seconds_to_settle = time.monotonic() - last_fault
        outcome.seconds_to_controllers = controllers.result() - last_fault
    saboteur.require_no_crash()
    if not outcome.breaches:
        outcome.breaches = _refill_and_empty(installation) or list(_breaches(installation, orders, witness, others))
    per_namespace = Counter(namespace for namespace, _ in authorities | _authorities(installation))
    outcome.breaches += [f"the CA changed in {namespace}" for namespace, seen in per_namespace.items() if seen > 1]
    outcome.breaches += [*writer.failures, *(f"the write {name} is lost" for name in writer.missing())]
    outcome.requests = sum(1 + order.edits + order.is_deleted for order in orders)
    outcome.claims, outcome.rollouts = _claims(orders), provider.orders[0].rolled
    outcome.writes = len(writer.acknowledged)
    return outcome
