"""Measures how long a command of the CLI takes, from its start to its end."""

import statistics
import sys
import time

from tests.support.clients.command import Planeyard
from tests.support.sandbox.installation import throwaway_installation
from tests.support.specs import deployment

RUNS, MAX_SECONDS = 21, 0.4
VERBS = ("tenants list", "tenants get acme -o yaml", "tenants scale acme 0", "plans list", "usage")


def main() -> None:
    medians = []
    with throwaway_installation("command") as installation:
        api = installation.api
        api.succeed(api.create("acme", spec=deployment(replicas=0)))
        planeyard = Planeyard(installation.sandbox.url, api.token)
        for verb in VERBS:
            runs = []
            for _ in range(RUNS):
                began = time.monotonic()
                planeyard(*verb.split())
                runs.append(time.monotonic() - began)
            medians.append(statistics.median(runs))
            print(f"{verb:28} {medians[-1]:.2f} s, from {min(runs):.2f} to {max(runs):.2f}", flush=True)
    if max(medians) > MAX_SECONDS:
        sys.exit(f"A verb took more than {MAX_SECONDS} s.")


if __name__ == "__main__":
    main()
