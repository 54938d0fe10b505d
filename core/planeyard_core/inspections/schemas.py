"""A tenant's logs and nodes as callers ask for them and read them."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from planeyard_core.models.base import Input, Model
from planeyard_core.models.text import DnsLabel, OneLine, Shape
from planeyard_core.spec import reserved

MAX_INSPECTIONS = 8
AUDIT = "audit"
# The other containers are the provider's: kine, the proxies and its own sidecars.
OWNERS_COMPONENTS = (*(program.container for program in reserved.PROGRAMS), AUDIT)


class LogQuery(Input):
    component: DnsLabel = reserved.API_SERVER.container
    """`kube-apiserver`, `kube-controller-manager`, `kube-scheduler` or `audit`. An admin can name any container."""
    since_seconds: int | None = Field(None, ge=1, le=365 * 24 * 3600)
    """Unless given, as far back as the pods' logs go."""
    tail: int = Field(200, ge=1, le=2000)
    """The most lines to return, which are the newest."""
    search: OneLine | None = None
    """Only lines that have each of these words, in any case."""


class AuditedRequest(Model):
    user: str
    credential_name: str | None
    """The `name` of the credential that was used, if one of Planeyard's was and it has one."""
    key_name: str | None
    """The API key that issued that credential."""
    impersonated: str | None
    """The user that it acted as."""
    verb: str
    resource: str
    """Such as `configmaps` or `pods/exec`, or else the request's path."""
    namespace: str | None
    name: str | None
    code: int | None
    source_ip: str | None


class LogLine(Model):
    time: datetime
    pod: str
    text: str
    """In the audit log, Kubernetes' event as JSON. It is cut off after 16,384 characters."""
    request: AuditedRequest | None = None
    """Only in the audit log."""


class Log(Model):
    items: list[LogLine]
    """The oldest first, from all pods."""
    truncated: bool
    """Older lines were left out, for `tail` or for the answer's size."""
    warnings: list[str]
    """One for each pod whose log could not be read in full."""


class NodeQuery(Input):
    page_size: int = Field(50, ge=1, le=500)
    """A page has at most 100 nodes."""
    page_token: Annotated[str, Shape("[-_A-Za-z0-9=]*", 1000, "the nextPageToken of this list")] = ""
    """The `nextPageToken` of the page before."""


class Node(Model):
    name: str
    ready: bool
    message: str | None
    """What the kubelet says, if the node is not ready."""
    cordoned: bool
    version: str | None
    """Of its kubelet."""
    os_image: str | None
    container_runtime: str | None
    addresses: list[str]
    created_at: datetime


class NodePage(Model):
    items: list[Node]
    next_page_token: str | None


class Question(Model):
    """What a worker is asked for. One of the two queries is set."""

    log: LogQuery | None = None
    nodes: NodeQuery | None = None
    for_member: bool


class Answer(Model):
    log: Log | None = None
    nodes: NodePage | None = None
    invalid: tuple[str, str] | None = None
    """Has a field of the query, and what is wrong with it."""
    failure: str | None = None
