"""Renders the endpoint with which kine reaches its database in MySQL."""

from planeyard_worker.render.blueprint import Storage


class MysqlStorage(Storage):
    def kine_endpoint(self, password: str) -> str:
        return f"mysql://{self.user}:{password}@tcp({self.access.endpoints[0]})/{self.name}"
