def at_most(what: str, value: float, limit: float) -> bool:
    return _report(what, value, f"at most {limit}", is_met=value <= limit)


def at_least(what: str, value: float, limit: float) -> bool:
    return _report(what, value, f"at least {limit}", is_met=value >= limit)


def _report(what: str, value: float, target: str, *, is_met: bool) -> bool:
    print(f"{what}: {value:.3f} (target: {target}){'' if is_met else '  MISSED'}", flush=True)
    return is_met
