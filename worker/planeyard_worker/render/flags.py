"""Builds command lines: our flags in order of name, then the spec's as they were given."""

import re
from collections.abc import Sequence

from planeyard_core.spec.arguments import flag_values
from planeyard_core.spec.reserved import CONFIG_FOLDER, PKI_FOLDER

REQUEST_HEADERS = {
    "requestheader-client-ca-file": f"{PKI_FOLDER}/front-proxy-ca.crt",
    "requestheader-allowed-names": "front-proxy-client",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-username-headers": "X-Remote-User",
}


def election_flags(given: Sequence[str]) -> dict[str, str]:
    """A leader exits if it cannot renew its lease in time, and by default a stall of 10 s is enough for that."""
    timing = {"leader-elect-lease-duration": "90s", "leader-elect-renew-deadline": "80s"}
    # One of ours beside one of the spec's could contradict it, and the program would not start.
    return {} if timing.keys() & flag_values(given).keys() else timing


def client_flags(file: str) -> dict[str, str]:
    logins = dict.fromkeys(
        ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"), f"{CONFIG_FOLDER}/{file}"
    )
    return logins | {"bind-address": "0.0.0.0", "leader-elect": "true"}


def join_flags(ours: dict[str, str], given: Sequence[str]) -> list[str]:
    replaced = flag_values(given)
    kept = [f"--{name}={value}" for name, value in sorted(ours.items()) if name not in replaced]
    # The kubelet would expand $(NAME), and turn $$ into $.
    return kept + [re.sub(r"\$(?=[$(])", "$$", argument) for argument in given]
