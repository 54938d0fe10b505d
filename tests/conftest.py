import threading
from contextlib import nullcontext

import pytest
from hypothesis import settings

from planeyard_sandbox import go_programs
from planeyard_sandbox.programs import Programs
from tests.support.installation import MINOR, throwaway_installation

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--compile-ahead", action="store_true", help="Compile the Go programs while other tests wait.")


def pytest_sessionstart(session):
    def compile_all():
        addons = go_programs.addon_programs(MINOR)
        for program in (go_programs.KINE, go_programs.ETCD_36, go_programs.NATS_SERVER, *vars(addons).values()):
            go_programs.built(Programs.locate(), program, nullcontext)

    if session.config.getoption("compile_ahead") and not hasattr(session.config, "workerinput"):
        threading.Thread(target=compile_all, daemon=True).start()


@pytest.fixture(scope="session")
def installation():
    """Started by the first test that asks for it, so the unit tests need neither root nor servers."""
    with throwaway_installation("test") as started:
        yield started
