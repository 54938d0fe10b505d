from typing import Any


def merge(target: dict[str, Any], *patches: dict[str, Any]) -> dict[str, Any]:
    """Applies RFC 7386: objects merge, null removes, and anything else replaces. The arguments are not changed."""
    merged = dict(target)
    for patch in patches:
        for key, value in patch.items():
            if value is None:
                merged.pop(key, None)
            elif isinstance(value, dict):
                current: Any = merged.get(key)
                merged[key] = merge(current if isinstance(current, dict) else {}, value)
            else:
                merged[key] = value
    return merged


def patch_between(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Returns the merge patch that turns `old` into `new`."""
    patch: dict[str, Any] = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if value != (before := old.get(key)):
            both_objects = isinstance(value, dict) and isinstance(before, dict)
            patch[key] = patch_between(old[key], value) if both_objects else value
    return patch


def rebase(present: dict[str, Any], old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Applies to `present` the changes from `old` to `new`. Unlike in a merge patch, null is a value here."""
    result = {key: value for key, value in present.items() if key in new or key not in old}
    for key in old.keys() - new.keys():
        # What someone else has added to an object outlives the removal of the rest.
        is_object = isinstance(old[key], dict) and isinstance(present.get(key), dict)
        if is_object and (rest := rebase(present[key], old[key], {})):
            result[key] = rest
    for key, value in new.items():
        if key in old and old[key] == value:
            continue
        if isinstance(value, dict) and isinstance(present.get(key), dict):
            result[key] = rebase(present[key], old[key] if isinstance(old.get(key), dict) else {}, value)
        else:
            result[key] = value
    return result


def at_path(document: Any, path: str) -> Any:
    """Returns the value at the dotted path, or None."""
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def nested(path: str, value: Any) -> dict[str, Any]:
    """Returns the patch that sets the dotted path to `value`."""
    key, _, rest = path.partition(".")
    return {key: nested(rest, value) if rest else value}
