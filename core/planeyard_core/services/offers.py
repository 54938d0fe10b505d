from collections.abc import Iterable

from planeyard_core.errors import FieldError


def not_on_offer(field: str, name: str | None, offered: Iterable[str]) -> FieldError:
    cause = f"'{name}' does not exist" if name else "is required, since there is no default"
    return FieldError(field, f"{cause}; on offer: {', '.join(sorted(offered)) or 'none'}")
