"""Gives keys to libraries that read them only from files."""

import os


class MemoryFile:
    """Holds text in a file that is never on a disk, and that is closed with this object."""

    def __init__(self, text: str) -> None:
        self._descriptor = os.memfd_create("key")
        # libpq refuses a key that others could read.
        os.fchmod(self._descriptor, 0o600)
        os.write(self._descriptor, text.encode())
        self.path = f"/proc/self/fd/{self._descriptor}"

    def __del__(self) -> None:
        os.close(self._descriptor)
