"""A tenant on NATS JetStream: a key-value bucket, which kine makes for itself.

Logins and their rights are in the server's own configuration, which no client can change. So the tenant gets the
store's login, and a store gets one tenant.
"""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from nats.aio.client import Client
from nats.errors import Error as NatsError
from nats.errors import NoRespondersError, SecureConnFailedError
from nats.js import JetStreamManager
from nats.js.errors import APIError, NotFoundError, ServiceUnavailableError

from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.drivers import errors
from planeyard_worker.drivers.admin import Admin, TenantStorage
from planeyard_worker.tls import tls_context

T = TypeVar("T")

_SERVER = "NATS"
_SECONDS = 3


class NatsAdmin(Admin):
    def check(self) -> None:
        self._renew()
        self._call(lambda streams: streams.account_info(), self._access.admin)

    def occupied(self, storage: TenantStorage) -> list[str]:
        self._renew()
        return [] if self._size(storage) is None else [f"a bucket {storage.name}"]

    def provision(self, storage: TenantStorage) -> None:
        """Makes nothing: the bucket's settings are kine's own."""
        if storage.has_served and not self.occupied(storage):
            raise errors.missing(storage.name)

    def verify(self, storage: TenantStorage) -> None:
        self._renew()
        self._call(lambda streams: streams.account_info(), storage.certificate)

    def measure(self, storage: TenantStorage) -> int | None:
        return self._size(storage) or 0

    def erase(self, storage: TenantStorage) -> None:
        self._renew()
        self._call(lambda streams: streams.delete_stream(f"KV_{storage.name}"), self._access.admin)

    def _size(self, storage: TenantStorage) -> int | None:
        stream = self._call(lambda streams: streams.stream_info(f"KV_{storage.name}"), self._access.admin)
        return stream.state.bytes if stream else None

    def _call(self, request: Callable[[JetStreamManager], Awaitable[T]], login: KeyPair | None) -> T | None:
        """Makes one request on a new connection. Returns None if there is no such stream."""
        try:
            return asyncio.run(asyncio.wait_for(self._connected(request, login), _SECONDS))
        except NotFoundError:
            return None
        except (ServiceUnavailableError, NoRespondersError):
            raise errors.refused(_SERVER, "JetStream is not on for this account") from None
        except APIError as error:
            raise errors.refused(_SERVER, error.description or "") from None
        except (ssl.SSLError, SecureConnFailedError):
            raise errors.bad_handshake(_SERVER) from None
        except (NatsError, OSError) as error:
            # The library raises its base error when a login is refused, so only the text tells.
            if "authorization" in str(error).lower():
                raise errors.refused(_SERVER, "the username or the password is wrong") from None
            raise errors.unreachable(_SERVER) from None

    async def _connected(self, request: Callable[[JetStreamManager], Awaitable[T]], login: KeyPair | None) -> T:
        access, client = self._access, Client()

        async def give_up(error: Exception) -> None:
            # Unless this raises, the library logs the error and tries again.
            if not client.is_connected:
                raise error

        try:
            await client.connect(
                f"nats://{access.endpoints[0]}",
                user=access.username or None,
                password=access.password or None,
                tls=tls_context(access.ca_bundle, login),
                allow_reconnect=False,
                error_cb=give_up,
            )
            return await request(client.jsm())
        finally:
            with suppress(NatsError, OSError):
                await client.close()
