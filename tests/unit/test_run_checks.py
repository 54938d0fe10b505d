import os
import re
import subprocess
import sys
from pathlib import Path

from scripts.run_checks import Case, Step, summary

TESTS = """
import pytest

@pytest.fixture
def server():
    raise OSError("no server")

def test_good(): pass
def test_sum(): assert 1 + 1 == 3
def test_served(server): pass
def test_lazy(): pytest.skip("no program")
"""
MAKEFILE = f"""
lint:
\t@echo 'a.py:1: unused import'; exit 1
unit:
\t@{sys.executable} -m pytest -p no:schemathesis --continue-on-collection-errors --junitxml=build/reports/unit.xml
"""
# Neither end of a pipe opens without the other, so `left` and `second` end only if they run at the same time.
LANES = """
before:
\t@mkfifo pipe
left:
\t@timeout 60 cat pipe
first:
\t@echo greetings > words; exit 1
second:
\t@timeout 60 cp words pipe
"""


def run_checks(folder, *stages):
    command = [sys.executable, Path(__file__).parents[2] / "scripts/run_checks.py", *stages]
    return subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


def test_a_red_run_goes_on_and_ends_with_each_failure_and_its_cause(tmp_path):
    files = {"Makefile": MAKEFILE, "test_a.py": TESTS, "test_b.py": "import nothing_of_the_kind"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    result = run_checks(tmp_path, "lint", "unit")

    ending = result.stdout.partition("The slowest tests:")[2]
    assert result.returncode == 1
    assert " s  test_a.py::test_good\n" in ending
    assert "FAILED make lint, which ended with:\n    a.py:1: unused import\n" in ending
    assert ending.splitlines()[-5:] == [
        "FAILED test_b - E ModuleNotFoundError: No module named 'nothing_of_the_kind'",
        "FAILED test_a.py::test_sum - assert (1 + 1) == 3",
        'FAILED test_a.py::test_served - failed on setup with "OSError: no server"',
        "FAILED test_a.py::test_lazy - skipped: no program",
        "1 passed, 4 failed",
    ]


def test_lanes_run_side_by_side_and_a_failure_in_one_makes_the_run_red(tmp_path):
    (tmp_path / "Makefile").write_text(LANES)

    result = run_checks(tmp_path, "before", "left | first second")

    assert result.returncode == 1
    assert "[left] greetings\n" in result.stdout
    assert re.findall(r"(?m)^ +\d+ s  (.*)", result.stdout) == ["before", "left", "first: failed", "second", "in all"]


def test_hundreds_of_failures_are_all_named_within_sixty_lines():
    cases = [Case(f"test_{number}_", 1, f"cause {number % 100}.") for number in range(300)]

    lines = summary([Step("db", 1, 1, cases=cases)], 1)

    assert len(lines) <= 55
    assert all(any(case.name in line and case.cause in line for line in lines) for case in cases)
