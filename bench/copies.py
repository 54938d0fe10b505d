"""Fills a database with copies of one Ready tenant, since no machine here could create 100,000 of them."""

from collections.abc import Callable, Mapping
from typing import Any

from planeyard_core.schema import all_tables
from tests.support.sandbox.installation import Installation

FEW, MANY = 10_000, 100_000
ID = "md5(n::text)::uuid"

Sql = Callable[..., list[tuple[Any, ...]]]
Copies = Mapping[str, Mapping[str, str]]
"""It maps each table to the columns that differ in copy number `n`. The one that gets `ID` holds the tenant's id."""


def tenant_copies(projects: int) -> Copies:
    return {
        "control_planes": {
            "id": ID,
            **dict.fromkeys(("namespace", "resource_name", "storage_name", "storage_user"), "'copy-' || n"),
        },
        "tenants": {
            "id": ID,
            "name": "'copy-' || n",
            "project_id": f"(SELECT id FROM projects WHERE name = 'p' || mod(n, {projects}) AND deleted_at IS NULL)",
        },
        "operations": {"id": "md5(n::text || one.id)::uuid", "tenant_id": ID},
        "usage_spans": {"tenant_id": ID},
        "control_plane_keys": {"control_plane_id": ID},
        "work": {"subject_id": ID},
    }


def make_original(installation: Installation, *, is_backed_up: bool = False) -> str:
    """Creates the tenant to copy, and returns its id. It stops the processes that would only compete for the cores."""
    original = installation.api.settle(installation.api.create("original"))
    if is_backed_up:
        installation.api.back_up(original)
    for name in ("dispatcher", "worker"):
        installation.control.stop(name)
    installation.kubectl("delete", "namespace", original["status"]["namespace"])
    for name in ("kubelet", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kube-apiserver", "coredns"):
        installation.control.stop(name, grace_seconds=1)
    return str(original["id"])


def store_copies(sql: Sql, copies: Copies, original: str, numbers: range) -> None:
    for table, changes in copies.items():
        columns = [one.name for one in all_tables().tables[table].columns if not one.identity]
        owner = next(name for name, value in changes.items() if value == ID)
        values = ", ".join(changes.get(name, f"one.{name}") for name in columns)
        source = f"{table} one, generate_series({numbers.start}, {numbers.stop - 1}) n WHERE one.{owner} = %s"
        sql(f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM {source} ORDER BY n", original)
