"""Boots one worker node, joins it to its tenant, and removes it."""

import json
import shlex
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cached_property

from planeyard_core.models.base import Document
from planeyard_sandbox.layout import Sandbox, Worker
from planeyard_sandbox.node.config import CONFIG, GUEST_KUBELET, containerd_config, pod_network
from planeyard_sandbox.programs.cache import Programs, Progress
from planeyard_sandbox.programs.kubernetes import node_programs
from planeyard_sandbox.supervisor.client import SupervisorClient
from planeyard_sandbox.supervisor.guest import Guest
from planeyard_sandbox.supervisor.process import Program
from planeyard_sandbox.workers.addon_images import node_images

# There is no systemd, so this plays the part of the kubelet's unit.
_KUBELET = f"""\
until [ -s /var/lib/kubelet/kubeadm-flags.env ] && [ -s /var/lib/kubelet/config.yaml ]; do sleep 0.2; done
. /var/lib/kubelet/kubeadm-flags.env
exec kubelet $KUBELET_KUBEADM_ARGS --config=/var/lib/kubelet/config.yaml --config-dir={CONFIG}/kubelet.d \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf "$@"
"""


class Machine:
    def __init__(self, sandbox: Sandbox, programs: Programs, worker: Worker) -> None:
        self._sandbox = sandbox
        self._programs = programs
        self._worker = worker
        self._folder = sandbox.folder / worker.name
        self._inside = SupervisorClient(self._folder)
        self._address = sandbox.addresses.worker(worker.number)

    @cached_property
    def _env(self) -> dict[str, str]:
        return {"PATH": f"{node_programs(self._programs, self._worker.version, nullcontext)}:{self._programs.path}"}

    @cached_property
    def _guest(self) -> Guest:
        return Guest(self._sandbox, self._worker.name, self._address, {"PATH": self._programs.path})

    def boot(self, progress: Progress) -> None:
        name = self._worker.name
        if self._guest.runs:
            return
        images = node_images(self._programs, self._worker.version, progress)
        with progress(f"Booting {name} at {self._address}"):
            self._write_config()
            self._guest.boot()
            if self._worker.isolated:
                self._isolate()
            self._inside.start(self._program("containerd", "containerd", f"--config={CONFIG}/containerd.toml"))
            for folder in images:
                self._inside.import_images(folder, self._env)
            self._inside.start(self._program("kubelet", "sh", "-c", _KUBELET, "kubelet", f"--node-ip={self._address}"))

    def join(self, command: str) -> None:
        # That check is about the kernel's build options and cgroups, which are the host's.
        argv = [*shlex.split(command), "--ignore-preflight-errors=SystemVerification"]
        self._inside.run(Program("kubeadm", argv, self._env, once=True))
        # kubeadm returns once the kubelet has its certificate, which may be before it has registered.
        self._wait_for("create")

    def wait_until_ready(self) -> Document:
        """Returns the Node."""
        found: Document = json.loads(self._wait_for("condition=Ready"))
        return found

    def _wait_for(self, state: str) -> str:
        log, kubectl = self._folder / "logs/ready.log", ["kubectl", "--kubeconfig=/etc/kubernetes/kubelet.conf"]
        kubectl += ["--cache-dir=/run/kubectl"]
        node = f"node/{self._worker.name}"
        log.unlink(missing_ok=True)
        wait = [*kubectl, "wait", f"--for={state}", "--timeout=100s", "--output=json", node]
        self._inside.run(Program("ready", wait, self._env, once=True))
        return log.read_text()

    def route_to(self, peers: Iterable[Worker]) -> None:
        """Adds routes to the peers' pods, as a CNI plugin would."""
        addresses = self._sandbox.addresses
        self._guest.run_inside(
            f"ip route replace {peer.pod_cidr} via {addresses.worker(peer.number)}" for peer in peers
        )

    def remove(self) -> None:
        self._guest.remove()

    def _write_config(self) -> None:
        config = self._folder / "config"
        for folder in (config / "cni", config / "kubelet.d"):
            folder.mkdir(parents=True, exist_ok=True)
        # containerd fills in the range that the tenant's controller manager gives this node.
        (config / "pods.template").write_text(json.dumps(pod_network("{{.PodCIDR}}", on_guest=True)))
        cni = (
            {"cni_template": f"{CONFIG}/pods.template"}
            if self._worker.has_own_cni
            else {"cni_folder": "/etc/cni/net.d"}
        )
        (config / "containerd.toml").write_text(containerd_config(self._programs, **cni))
        # From 1.35 on a kubelet refuses a machine with cgroup v1, unless it is told not to.
        (config / "kubelet.d/sandbox.conf").write_text(json.dumps(GUEST_KUBELET | {"failCgroupV1": False}))

    def _isolate(self) -> None:
        addresses = self._sandbox.addresses
        from_outside = f"--in-interface eth0 ! --source {addresses.workers} --match conntrack --ctstate NEW"
        commands = [f"iptables --append {chain} {from_outside} --jump REJECT" for chain in ("INPUT", "FORWARD")]
        if not self._worker.dials_service:
            # A real node has no route to these, so nothing may work here only because this one has.
            inner = f"--out-interface eth0 --destination {addresses.pods},{addresses.services}"
            commands += [f"iptables --append {chain} {inner} --jump REJECT" for chain in ("OUTPUT", "FORWARD")]
        self._guest.run_inside(commands)

    def _program(self, name: str, *argv: str) -> Program:
        return Program(name, list(argv), self._env)
