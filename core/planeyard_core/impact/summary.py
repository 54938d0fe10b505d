"""Puts changes together into one impact, and says in a sentence what that means for running tenants."""

from collections.abc import Iterable, Sequence

from planeyard_core.impact.schemas import Change, Impact

_MOST_LISTED = 100


def impact_of(
    changes: Sequence[Change],
    *,
    restarts: bool = False,
    pauses: bool = False,
    tenants: int = 0,
    warnings: Iterable[str] = (),
) -> Impact:
    if pauses:
        summary = "Pods are stopped or replaced, and the API stops answering at its endpoint."
    elif restarts:
        summary = "Pods are replaced, and the API goes on answering."
    else:
        summary = "No pod restarts, and no API pauses." if changes or tenants else "Nothing changes."
    return Impact(
        summary=f"It changes {tenants} tenants. {summary}" if tenants > 1 else summary,
        changes=list(changes[:_MOST_LISTED]),
        restarts_pods=restarts,
        pauses_api=pauses,
        tenants=tenants,
        warnings=list(dict.fromkeys(warnings))[:_MOST_LISTED],
    )


def combined(impacts: Sequence[Impact]) -> Impact:
    return impact_of(
        [change for impact in impacts for change in impact.changes],
        restarts=any(impact.restarts_pods for impact in impacts),
        pauses=any(impact.pauses_api for impact in impacts),
        tenants=sum(impact.tenants for impact in impacts),
        warnings=(warning for impact in impacts for warning in impact.warnings),
    )
