"""Splits the effective spec of a tenant of the API, which its resource shows, into its plan's part and its own."""

from contextlib import suppress

from planeyard_core.adoption.found import Found
from planeyard_core.control_planes.creation import copy_plan
from planeyard_core.control_planes.effective import planned_files, pod_security_of, spec_of
from planeyard_core.datastores.repository import public_spec
from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.files import Files
from planeyard_core.spec.merging.layers import REPLICAS, effective_spec, with_id_placeholder
from planeyard_core.spec.merging.switches import with_only_its_own_addons
from planeyard_core.tenants.tables import FILES, TenantRow


def take_effective_settings(row: TenantRow, vault: Vault, found: Found) -> None:
    plane, effective = row.control_plane, found.spec.document()
    if not row.generation:
        copy_plan(plane, row.plan, vault)
    if pod_security_of(plane) != found.pod_security:
        row.pod_security = found.pod_security
    if at_path(effective, REPLICAS) == 1 and public_spec(plane.datastore).driver.capabilities.is_single_pod:
        plane.defaults = merge(plane.defaults, nested(REPLICAS, 1))
    planned = effective_spec(plane.defaults, row.plan.spec, {}, plane.id).document()
    own = with_id_placeholder(_differing(with_only_its_own_addons(effective, row.plan.spec), planned), plane.id)
    # The first that gives this very spec is taken. With each later one, less of it follows the plan's changes.
    splits: tuple[tuple[Document, Document], ...] = (
        (row.spec, plane.plan_spec),
        (own, row.plan.spec),
        (own, effective),
        (effective, {}),
    )
    for split in splits:
        row.spec, plane.plan_spec = split
        with suppress(InvalidError):
            if spec_of(plane).document() == effective:
                break
    if plane.plan_spec != row.plan.spec:
        plane.plan_edition = 0
    files = Files.parse(_differing_files(found.files.contents(), planned_files(plane, vault).contents()))
    row.sealed_files = vault.seal(FILES, row.id, files) if files else None


def _differing(document: Document, other: Document) -> Document:
    return {
        key: _differing(value, other[key]) if isinstance(value, dict) and isinstance(other.get(key), dict) else value
        for key, value in document.items()
        if value != other.get(key)
    }


def _differing_files(files: Document, planned: Document) -> Document:
    return {
        group: {name: file for name, file in members.items() if file != planned[group].get(name)}
        for group, members in files.items()
    }
