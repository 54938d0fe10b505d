"""Runs each make target that it is given, even after one has failed, and ends with a summary that fits one screen.

Each argument is a stage, which begins when the one before it has ended. The stage `a | b c` has two lanes: it runs `a`,
and beside it `b` and then `c`.
"""

import subprocess
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from xml.etree import ElementTree

REPORTS = Path("build/reports")

# With the few lines that make adds after a failure, a summary stays within 60.
_MOST_LINES = 55
_SLOWEST = 8
_OUTPUT_LINES = 6
_CAUSE_LENGTH = 300


@dataclass(frozen=True)
class Case:
    name: str
    seconds: float
    cause: str | None = None
    """Why it failed or was skipped."""


@dataclass
class Step:
    target: str
    seconds: float
    exit_code: int
    last_lines: Sequence[str] = ()
    cases: list[Case] = field(default_factory=list)


def run_stage(stage: str) -> list[Step]:
    lanes = [lane.split() for lane in stage.split("|")]
    stopping = Event()

    def run_lane(targets: Sequence[str]) -> list[Step]:
        return [run(target, f"[{target}] " if len(lanes) > 1 else "") for target in targets if not stopping.is_set()]

    with ThreadPoolExecutor(len(lanes)) as pool:
        try:
            return [step for steps in pool.map(run_lane, lanes) for step in steps]
        finally:
            # Ctrl-C ends the targets that are running, and their lanes must not go on to the next.
            stopping.set()


def run(target: str, prefix: str) -> Step:
    started, last_lines = time.monotonic(), deque[str](maxlen=_OUTPUT_LINES)
    report = REPORTS / f"{target}.xml"
    report.unlink(missing_ok=True)
    command = ["make", "--no-print-directory", target]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace") as make:
        for line in make.stdout or ():
            print(prefix + line, end="", flush=True)
            if line.strip():
                last_lines.append(line.rstrip())
    cases = list(read_cases(report)) if report.exists() else []
    return Step(target, time.monotonic() - started, make.returncode, last_lines, cases)


def read_cases(report: Path) -> Iterator[Case]:
    for case in ElementTree.parse(report).iter("testcase"):
        module, name = case.get("classname", ""), case.get("name", "")
        fault = next((part for part in case if part.tag in ("failure", "error", "skipped")), None)
        cause = None
        if fault is not None:
            # A file that cannot be imported has no module, and the cause is at the end of its traceback.
            words = fault.get("message", "") if module else (fault.text or "").strip().rpartition("\n")[2]
            cause = " ".join(f"{'skipped: ' if fault.tag == 'skipped' else ''}{words}".split())[:_CAUSE_LENGTH]
        yield Case(f"{module.replace('.', '/')}.py::{name}" if module else name, float(case.get("time", 0)), cause)


def summary(steps: Sequence[Step], seconds: float) -> list[str]:
    cases = [case for step in steps for case in step.cases]
    failed = [case for case in cases if case.cause is not None]
    lines = ["", "The slowest tests:"]
    lines += [f"{case.seconds:7.1f} s  {case.name}" for case in sorted(cases, key=lambda c: -c.seconds)[:_SLOWEST]]
    lines += ["The targets:", *map(_line_of, steps), f"{seconds:7.0f} s  in all"]
    for step in steps:
        if step.exit_code and not any(case.cause is not None for case in step.cases):
            lines += [f"FAILED make {step.target}, which ended with:", *(f"    {line}" for line in step.last_lines)]
    lines += _failures(failed, room=max(1, _MOST_LINES - len(lines) - 1))
    return [*lines, f"{len(cases) - len(failed)} passed, {len(failed)} failed"]


def _line_of(step: Step) -> str:
    count = f", {len(step.cases)} tests" if step.cases else ""
    return f"{step.seconds:7.0f} s  {step.target}{count}{': failed' if step.exit_code else ''}"


def _failures(failed: Sequence[Case], room: int) -> list[str]:
    """Tests with one cause share a line, and so do the last causes if there is no room for them."""
    by_cause: dict[str | None, list[str]] = defaultdict(list)
    for case in failed:
        by_cause[case.cause].append(case.name)
    lines = [f"FAILED {', '.join(names)} - {cause}" for cause, names in by_cause.items()]
    return lines if len(lines) <= room else [*lines[: room - 1], "; ".join(lines[room - 1 :])]


def main(stages: Sequence[str]) -> None:
    started = time.monotonic()
    steps = [step for stage in stages for step in run_stage(stage)]
    print(*summary(steps, time.monotonic() - started), sep="\n")
    is_red = any(step.exit_code or any(case.cause is not None for case in step.cases) for step in steps)
    sys.exit(int(is_red))


if __name__ == "__main__":
    main(sys.argv[1:])
