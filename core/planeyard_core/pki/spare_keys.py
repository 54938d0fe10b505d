"""Makes service-account keys ahead of time, since an RSA key takes twice as long as all the rest of a creation.

They are kept in memory only. A database that is restored could hand a stored one out a second time.
"""

import threading
import time
from collections import deque

from planeyard_core.pki.certificates import SigningKey, new_signing_key

# No key is made this soon after one was taken, so that a burst of creations has the processor to itself.
_QUIET_SECONDS = 5
# After each key the thread rests this many times as long as the key took.
_REST = 4
_LOW_PART = 20


class SpareKeys:
    def __init__(self) -> None:
        self._keys: deque[SigningKey] = deque()
        self._was_taken = threading.Event()

    def __len__(self) -> int:
        return len(self._keys)

    def take(self) -> SigningKey:
        """Makes a key on the spot if none is left."""
        try:
            return self._keys.popleft()
        except IndexError:
            return new_signing_key()
        finally:
            self._was_taken.set()

    def keep(self, count: int) -> None:
        """Keeps this many in stock from now on."""
        if count:
            threading.Thread(target=self._refill, args=(count,), name="spare-keys", daemon=True).start()

    def _refill(self, count: int) -> None:
        while True:
            if len(self) >= count:
                self._was_taken.wait()
            # Steady creations would never leave a quiet moment, so a stock that runs low does not wait for one.
            while self._was_taken.is_set() and len(self) > count // _LOW_PART:
                self._was_taken.clear()
                time.sleep(_QUIET_SECONDS)
            if len(self) < count:
                began = time.monotonic()
                self._keys.append(new_signing_key())
                time.sleep((time.monotonic() - began) * _REST)


SPARE_KEYS = SpareKeys()
