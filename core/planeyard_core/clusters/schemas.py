"""The management cluster, and whether the workers keep up with it."""

from datetime import datetime
from uuid import UUID

from planeyard_core.models.base import Model


class ClusterStatus(Model):
    ready: bool
    """Whether a dispatcher could use it, within the last minute."""
    reason: str
    message: str
    checked_at: datetime | None
    version: str | None
    nodes: int
    ready_nodes: int
    tenants: int
    reserved_node_ports: int
    due_work: int
    """Passes, copies and deliveries that wait for a worker."""
    longest_wait_seconds: int


class Cluster(Model):
    id: UUID
    name: str
    service_type: str
    """Of a new tenant, unless it or its plan has another."""
    node_port_address: str | None
    """Of a new tenant with NodePort, unless it or its plan has another."""
    first_node_port: int
    last_node_port: int
    backup_url: str | None
    status: ClusterStatus


class ClusterPage(Model):
    items: list[Cluster]
    next_page_token: str | None
