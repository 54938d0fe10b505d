"""Compiles the Go programs that the tests will ask for, in the time that the earlier ones spend waiting."""

from contextlib import nullcontext

from planeyard_sandbox import go_programs
from planeyard_sandbox.programs import Programs
from tests.support.firewall import KUBE_ROUTER
from tests.support.installation import MINOR

if __name__ == "__main__":
    addons = vars(go_programs.addon_programs(MINOR)).values()
    for program in (go_programs.KINE, go_programs.NATS_SERVER, go_programs.ETCD_36, *addons, KUBE_ROUTER):
        go_programs.built(Programs.locate(), program, nullcontext)
