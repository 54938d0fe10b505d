"""Checks scheduling and the rollout strategy for what the schema allows, but Kubernetes would not."""

import re
from collections.abc import Iterator, Sequence

from planeyard_core.errors import FieldError
from planeyard_core.models.base import Document
from planeyard_core.spec.deployment import DeploymentSpec
from planeyard_core.spec.rules.common import DEPLOYMENT, repeats


def scheduling_faults(deployment: DeploymentSpec) -> Iterator[FieldError]:
    yield from _strategy_faults(deployment.strategy or {})
    yield from toleration_faults(f"{DEPLOYMENT}.tolerations", deployment.tolerations)
    constraints = deployment.topology_spread_constraints
    for index in repeats((item["topologyKey"], item["whenUnsatisfiable"]) for item in constraints):
        yield FieldError(f"{DEPLOYMENT}.topologySpreadConstraints[{index}]", "repeats an earlier constraint's key")
    for index, constraint in enumerate(constraints):
        path = f"{DEPLOYMENT}.topologySpreadConstraints[{index}]"
        if constraint["maxSkew"] < 1:
            yield FieldError(f"{path}.maxSkew", "must be at least 1")
        if not constraint["topologyKey"]:
            yield FieldError(f"{path}.topologyKey", "is required")


def toleration_faults(place: str, tolerations: Sequence[Document]) -> Iterator[FieldError]:
    for index, toleration in enumerate(tolerations):
        path, exists = f"{place}[{index}]", toleration.get("operator") == "Exists"
        if exists and toleration.get("value"):
            yield FieldError(f"{path}.value", "must be empty with the operator Exists")
        if not exists and not toleration.get("key"):
            yield FieldError(f"{path}.key", "is required, unless the operator is Exists")
        if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
            yield FieldError(f"{path}.effect", "must be NoExecute with tolerationSeconds")


def _strategy_faults(strategy: Document) -> Iterator[FieldError]:
    path, rolling = f"{DEPLOYMENT}.strategy.rollingUpdate", strategy.get("rollingUpdate", {})
    if rolling and strategy.get("type") == "Recreate":
        yield FieldError(path, "cannot be combined with the type Recreate")
    for name, value in rolling.items():
        if not (value >= 0 if isinstance(value, int) else re.fullmatch("(0|[1-9][0-9]{0,3})%", value)):
            yield FieldError(f"{path}.{name}", "must be a number of pods, or a percentage such as 25%")
        elif name == "maxUnavailable" and isinstance(value, str) and int(value[:-1]) > 100:
            yield FieldError(f"{path}.{name}", "cannot be over 100%")
    if all(rolling.get(name) in (0, "0%") for name in ("maxSurge", "maxUnavailable")):
        yield FieldError(f"{path}.maxUnavailable", "cannot be 0 when maxSurge is 0")
