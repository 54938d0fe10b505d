import socket

import pytest

from planeyard_worker.controllers.control_plane.status.rollout import rollout_state
from planeyard_worker.kube.draining import Port, api_server_port


def deployment(wanted=1, generation=1, total=1, updated=1, ready=1, conditions=()):
    status = {"observedGeneration": 1, "replicas": total, "updatedReplicas": updated, "readyReplicas": ready}
    return {
        "metadata": {"generation": generation},
        "spec": {"replicas": wanted},
        "status": status | {"conditions": conditions},
    }


def pod(ready=True, leaving=False, phase="Running", scheduled=True, **container):
    conditions = [{"type": "Ready", "status": str(ready)}, {"type": "PodScheduled", "status": str(scheduled)}]
    container = {"name": "kube-apiserver", "image": "image:1", "ready": ready, "restartCount": 0} | container
    return {
        "metadata": {"deletionTimestamp": "now"} if leaving else {},
        "status": {"phase": phase, "conditions": conditions, "containerStatuses": [container]},
    }


def has_drained(found):
    return found is DRAINED


DRAINED = pod(leaving=True)
NONE_READY = deployment(ready=0)
CRASHED = {"terminated": {"exitCode": 1, "message": "starting\nunknown flag: --x\n"}}
NO_ACCOUNT = [{"type": "ReplicaFailure", "status": "True", "message": 'a/default: serviceaccount "default" not found'}]
REJECTED = [{"type": "ReplicaFailure", "status": "True", "message": "violates PodSecurity"}]


@pytest.mark.parametrize(
    ("live", "pods", "reason"),
    [
        (deployment(), [pod()], "RolledOut"),
        (deployment(), [pod(), pod(False, phase="Failed")], "RolledOut"),
        (deployment(0, total=0, updated=0, ready=0), [], "RolledOut"),
        (deployment(0, total=0, updated=0, ready=0), [pod(leaving=True)], "OldPodsStopping"),
        (deployment(), [pod(), pod(leaving=True)], "OldPodsStopping"),
        (deployment(), [pod(), pod(False, leaving=True, phase="Succeeded")], "RolledOut"),
        (deployment(0, total=0, updated=0, ready=0), [pod(False, leaving=True, phase="Succeeded")], "OldPodsStopping"),
        (deployment(), [pod(), DRAINED], "RolledOut"),
        (deployment(), [pod(), DRAINED, pod(leaving=True)], "OldPodsStopping"),
        (deployment(0, total=0, updated=0, ready=0), [DRAINED], "OldPodsStopping"),
        (deployment(), [pod(leaving=True)], "PodsStarting"),
        (deployment(generation=2), [pod()], "PodsStarting"),
        (deployment(total=2, ready=1), [pod(), pod(False)], "PodsStarting"),
        (NONE_READY, [pod(False, scheduled=False)], "Unschedulable"),
        (NONE_READY, [pod(False, state={"waiting": {"reason": "ContainerCreating"}})], "PodsStarting"),
        (NONE_READY, [pod(False, state={"waiting": {"reason": "ImagePullBackOff"}})], "ImagePullFailed"),
        (NONE_READY, [pod(False, state={"waiting": {"reason": "RunContainerError"}})], "ContainerFailing"),
        (NONE_READY, [pod(False, state={"running": {}}, lastState=CRASHED, restartCount=1)], "PodsStarting"),
        (NONE_READY, [pod(False, state={"running": {}}, lastState=CRASHED, restartCount=3)], "ContainerFailing"),
        (deployment(total=0, updated=0, ready=0, conditions=REJECTED), [], "PodsRejected"),
        (deployment(total=0, updated=0, ready=0, conditions=NO_ACCOUNT), [], "PodsStarting"),
    ],
)
def test_the_state_names_what_holds_a_rollout_up(live, pods, reason):
    state = rollout_state(live, pods, has_drained)

    assert (state.reason, state.holds) == (reason, reason == "RolledOut")


def template(name, **labels):
    return {"metadata": {"labels": {"app": "a"} | labels}, "spec": {"containers": [{"image": name}]}}


def replica_set(name, conditions=()):
    labels = {"pod-template-hash": name}
    spec = {"template": template(name, **labels)}
    return {"metadata": {"labels": labels}, "spec": spec, "status": {"conditions": conditions}}


def pod_of(name, waiting):
    labels = {"pod-template-hash": name}
    return pod(False, state={"waiting": {"reason": waiting}}) | {"metadata": {"labels": labels}}


OLD, NEW, UNPULLED = replica_set("old"), replica_set("new"), pod_of("old", "ErrImagePull")


@pytest.mark.parametrize(
    ("replica_sets", "pods", "conditions", "reason"),
    [
        ([OLD], [UNPULLED], [], "PodsStarting"),
        ([OLD, NEW], [UNPULLED, pod_of("new", "ContainerCreating")], [], "PodsStarting"),
        ([OLD, NEW], [UNPULLED, pod_of("new", "RunContainerError")], [], "ContainerFailing"),
        ([replica_set("old", REJECTED), NEW], [], REJECTED, "PodsStarting"),
        ([OLD, replica_set("new", REJECTED)], [UNPULLED], REJECTED, "PodsRejected"),
        (None, [UNPULLED], [], "ImagePullFailed"),
    ],
)
def test_only_what_comes_of_the_present_spec_is_blamed(replica_sets, pods, conditions, reason):
    live = deployment(ready=0, conditions=conditions)
    live["spec"]["template"] = template("new")

    assert rollout_state(live, pods, has_drained, replica_sets=lambda: replica_sets).reason == reason


def test_a_crash_is_reported_with_its_last_line():
    crashing = pod(False, state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=CRASHED)

    state = rollout_state(NONE_READY, [crashing], has_drained)

    assert state.message.endswith("exited with code 1 (Error). unknown flag: --x")


def test_a_port_is_closed_only_if_it_refuses():
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = {"httpGet": {"port": server.getsockname()[1]}}
        probed = {"containers": [{"name": "sidecar"}, {"name": "kube-apiserver", "readinessProbe": probe}]}
        running = {"spec": probed, "status": {"podIP": "127.0.0.1"}}
        assert api_server_port(running) == Port.OPEN

    assert api_server_port(running) == Port.CLOSED
    assert api_server_port(running | {"status": {}}) == Port.UNKNOWN
    assert api_server_port(running | {"spec": {"containers": [{"name": "kube-apiserver"}]}}) == Port.UNKNOWN
