"""REST and gRPC share one certificate. Its files are read again when they change, so a renewal needs no restart."""

import asyncio
import ssl
from pathlib import Path

import grpc
import structlog

from planeyard_core.errors import InvalidError

log = structlog.get_logger(__name__)

_POLL_SECONDS = 2


class Certificate:
    def __init__(self, certificate: Path, key: Path) -> None:
        self._files = certificate, key
        try:
            self._contents = self._read()
            self._newest = self._load()
        except OSError as error:
            cause = (
                f"and PLANEYARD_TLS_KEY_FILE must be a certificate and its unencrypted key in PEM ({error.strerror})"
            )
            raise InvalidError.at("PLANEYARD_TLS_CERT_FILE", cause) from None
        self._is_new_to_grpc = False

    def http_context(self) -> ssl.SSLContext:
        context = self._load()
        context.sni_callback = lambda connection, *_: setattr(connection, "context", self._newest)
        return context

    def grpc_credentials(self) -> grpc.ServerCredentials:
        def configuration() -> grpc.ServerCertificateConfiguration:
            return grpc.ssl_server_certificate_configuration([(self._contents[1], self._contents[0])])

        def if_renewed() -> grpc.ServerCertificateConfiguration | None:
            is_new, self._is_new_to_grpc = self._is_new_to_grpc, False
            return configuration() if is_new else None

        return grpc.dynamic_ssl_server_credentials(configuration(), if_renewed)  # type: ignore[arg-type]

    async def watch_for_renewals(self) -> None:
        has_warned = False
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if (contents := self._read()) != self._contents:
                    self._newest, self._contents, self._is_new_to_grpc, has_warned = self._load(), contents, True, False
                    log.info("certificate renewed")
            except OSError as error:
                if not has_warned:
                    log.warning("the certificate's files cannot be used, so the old one stays", cause=error.strerror)
                has_warned = True

    def _read(self) -> list[bytes]:
        return [file.read_bytes() for file in self._files]

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self._files, password=b"")
        return context
