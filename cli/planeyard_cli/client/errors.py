from enum import IntEnum


class Exit(IntEnum):
    FAILED = 1
    INVALID = 2
    NOT_FOUND = 3
    CONFLICT = 4
    DENIED = 5
    UNAVAILABLE = 6
    TIMED_OUT = 7


_BY_STATUS = {
    Exit.INVALID: (413, 422),
    Exit.NOT_FOUND: (404, 410),
    Exit.CONFLICT: (409, 412),
    Exit.DENIED: (401, 403),
    Exit.UNAVAILABLE: (429, 502, 503, 504),
}


class CommandError(Exception):
    def __init__(self, code: Exit, *lines: str) -> None:
        super().__init__(*lines)
        self.code = code
        self.lines = lines


def exit_for(status: int) -> Exit:
    return next((code for code, statuses in _BY_STATUS.items() if status in statuses), Exit.FAILED)
