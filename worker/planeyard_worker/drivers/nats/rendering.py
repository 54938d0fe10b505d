"""Renders the endpoint with which kine reaches its bucket in NATS."""

from planeyard_worker.render.blueprint import Storage


class NatsStorage(Storage):
    def kine_endpoint(self, password: str) -> str:
        login = f"{self.access.username}:{password}@" if self.access.username else ""
        # Without noEmbed, released images start a server of their own.
        return f"nats://{login}{self.access.endpoints[0]}?noEmbed&bucket={self.name}"
