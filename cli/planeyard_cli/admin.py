import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from planeyard_cli.client.errors import CommandError, Exit

if TYPE_CHECKING:
    from planeyard_core.platform.database import Database
    from planeyard_core.platform.vault import Vault
    from planeyard_core.settings import Settings

_AnySettings = TypeVar("_AnySettings", bound="Settings")
_IN_A_WORKER = "kubectl -n planeyard exec -i deployment/planeyard-worker --"

app = click.Group("admin", help="Set up an installation, with direct access to its database.")
_kubeconfig_option = click.option(
    "--kubeconfig",
    envvar="PLANEYARD_KUBECONFIG",
    help="The management cluster, unless run inside it.",
    type=click.Path(path_type=Path),
)


@app.command()
def new_master_key() -> None:
    """Print a new value for PLANEYARD_MASTER_KEYS."""
    from planeyard_core.platform import vault

    click.echo(vault.new_master_key())


@app.command()
def master_keys() -> None:
    """List the master keys by id, with what needs each."""
    from planeyard_core.master_keys import key_use

    database, vault = _database_and_vault()
    held, use = vault.key_ids, key_use(database)
    for key_id in dict.fromkeys([*held, *use.values, *use.backups]):
        role = "encrypts" if key_id == held[0] else "decrypts" if key_id in held else "MISSING"
        click.echo(f"{key_id}  {role}  {use.values[key_id]} stored value(s), {use.backups[key_id]} backup(s)")


@app.command()
def rotate_master_key() -> None:
    """Encrypt all that is stored again, under the first of PLANEYARD_MASTER_KEYS."""
    from planeyard_core.master_keys import reseal_all

    click.echo(f"Encrypted {reseal_all(*_database_and_vault())} value(s) again.")
    click.get_current_context().invoke(master_keys)


@app.command()
@click.argument("key_id")
def retire_master_key(key_id: str) -> None:
    """Fail unless this key can be taken out of PLANEYARD_MASTER_KEYS."""
    from planeyard_core.master_keys import require_unused

    database, vault = _database_and_vault()
    require_unused(database, vault, key_id)
    click.echo(f"Nothing needs it. Remove key number {vault.key_ids.index(key_id) + 1} from PLANEYARD_MASTER_KEYS.")


@app.command()
def crds() -> None:
    """Print the CustomResourceDefinitions."""
    from planeyard_core.manifests.crds import crds_yaml

    click.echo(crds_yaml(), nl=False)


@app.command()
@_kubeconfig_option
def install_crds(kubeconfig: Path | None) -> None:
    """Install or upgrade the CustomResourceDefinitions, unless the cluster has Kamaji's."""
    from planeyard_core.errors import UnavailableError
    from planeyard_worker.kube.connect import management_client
    from planeyard_worker.kube.crds import Crds
    from planeyard_worker.kube.errors import KubeError

    try:
        Crds(management_client(kubeconfig)).install()
    except KubeError as error:
        raise UnavailableError("ClusterUnreachable", f"The CRDs were not installed: {error}.") from None
    click.echo("The CRDs are up to date.")


@app.command()
@_kubeconfig_option
@click.option(
    "--cluster", help="A registered cluster, which is reached by its own kubeconfig. Unless given, the first."
)
def pin_cluster(kubeconfig: Path | None, cluster: str | None) -> None:
    """Take what a cluster's kubeconfig leads to for that cluster, after it has been rebuilt."""
    from planeyard_core.clusters.repository import find_cluster
    from planeyard_core.clusters.tables import CLUSTER_ACCESS
    from planeyard_core.errors import UnavailableError
    from planeyard_worker.kube import identity
    from planeyard_worker.kube.connect import management_client, registered_client
    from planeyard_worker.kube.errors import KubeError

    with (database := _migrated_database()).transaction() as session:
        row = find_cluster(session, cluster) if cluster else None
    try:
        if row and row.sealed_access:
            client = registered_client(_vault().open(CLUSTER_ACCESS, row.id, row.sealed_access))
            uid = identity.pin_cluster(client, database, row.id)
        else:
            uid = identity.pin_cluster(management_client(kubeconfig), database)
    except KubeError as error:
        raise UnavailableError("ClusterUnreachable", f"The cluster was not pinned: {error}.") from None
    click.echo(f"Pinned the cluster whose namespace kube-system has the uid {uid}.")


@app.command()
@_kubeconfig_option
@click.option("--dry-run", is_flag=True, help="Only say what would happen, and what stands in the way.")
@click.option("--undo", is_flag=True, help="Give the cluster back to Kamaji.")
def adopt(kubeconfig: Path | None, dry_run: bool, undo: bool) -> None:
    """Take over the tenants of a stopped Kamaji, or those that a restored database has forgotten."""
    from planeyard_core.errors import UnavailableError
    from planeyard_core.garbage import tune_collector
    from planeyard_worker.adoption.command import Adoption
    from planeyard_worker.adoption.undo import undo_adoption
    from planeyard_worker.kube.errors import KubeError

    database, vault = (_migrated_database(), None) if undo else _database_and_vault()
    obstacles = 0
    tune_collector()
    if dry_run:
        click.echo("This is a dry run. Nothing is changed.", err=True)
    try:
        for line in (
            Adoption(kubeconfig, database, vault, dry_run=dry_run).run()
            if vault
            else undo_adoption(kubeconfig, database, dry_run=dry_run)
        ):
            click.echo("\n    ".join([f"{line.subject}: {line.outcome}", *line.notes]))
            obstacles += line.is_obstacle
    except KubeError as error:
        message = f"The management cluster has failed a request: {error}. Run it again, as an admin of that."
        raise UnavailableError("ClusterUnreachable", message) from None
    click.echo(f"{obstacles} obstacle(s). Mend them, and run it again." if obstacles else "Nothing stands in the way.")
    click.get_current_context().exit(int(obstacles > 0))


@app.command()
@click.argument("url", required=False)
def import_backups(url: str | None) -> None:
    """List the backups at URL that the database does not know. Unless given, URL is the catalog's backupUrl."""
    from planeyard_worker.copying import importing

    imported, unreadable = 0, 0
    for found in importing.import_backups(*_database_and_vault(), url):
        if isinstance(found, str):
            unreadable += 1
            click.echo(f"error: {found}", err=True)
        else:
            imported += 1
            click.echo(f"{found.id}  {found.tenant_name}  {found.tenant_id}  {found.taken_at:%Y-%m-%dT%H:%M:%SZ}")
    click.echo(f"Imported {imported} backup(s)." + (f" {unreadable} could not be read." if unreadable else ""))
    click.get_current_context().exit(int(unreadable > 0))


@app.command()
def migrate() -> None:
    """Bring the database up to date."""
    from planeyard_core import migrations as schema

    schema.migrate(_database())
    click.echo("The database is up to date.")


@app.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def seed(file: Path) -> None:
    """Apply what has changed in a catalog of projects, versions, datastores and plans since the last seed."""
    from planeyard_core.catalog import service
    from planeyard_core.catalog.schemas import Catalog
    from planeyard_core.models.documents import load_yaml

    catalog = Catalog.parse(load_yaml(file.read_bytes(), str(file)))
    service.seed(*_database_and_vault(), catalog)
    plans, stores, versions = len(catalog.plans), len(catalog.data_stores), len(catalog.versions)
    click.echo(f"Stored {plans} plan(s), {stores} datastore(s), {versions} version(s).")


@app.command()
@click.argument("name")
def create_key(name: str) -> None:
    """Print a new admin API key. It cannot be shown again."""
    from planeyard_core.access.service import add_admin_key

    click.echo(add_admin_key(_migrated_database(), name))


@app.command()
@click.argument("name")
def adopt_key(name: str) -> None:
    """Make PLANEYARD_ADMIN_KEY the admin API key of this name, in place of an earlier one."""
    from planeyard_core.access.service import adopt_admin_key

    is_new = adopt_admin_key(_migrated_database(), name, os.environ.get("PLANEYARD_ADMIN_KEY", "").strip())
    click.echo("The key is stored." if is_new else "The key is known already, and is left as it is.")


@app.command()
@click.argument("name")
def revoke_key(name: str) -> None:
    """Make an admin API key stop working."""
    from planeyard_core.access.service import revoke_admin_key

    revoke_admin_key(_migrated_database(), name)
    click.echo(f"The key {name} is revoked. If it was the last, `planeyard admin create-key NAME` makes one.", err=True)


def _settings(kind: type[_AnySettings]) -> _AnySettings:
    from planeyard_core.errors import InvalidError

    try:
        return kind.load()
    except InvalidError as error:
        if missing := [name for name, _ in error.errors if not os.environ.get(name)]:
            verb = click.get_current_context().command_path
            raise CommandError(
                Exit.FAILED,
                f"`{verb}` needs {' and '.join(missing)}, with the workers' values.",
                "It does not go through the API, so the variables of `planeyard env` do not help.",
                f"Run it beside a worker. With the chart: {_IN_A_WORKER} {verb}",
            ) from None
        raise


def _database_and_vault() -> "tuple[Database, Vault]":
    # The vault's settings include the database's, so one error names all that are missing.
    vault = _vault()
    return _migrated_database(), vault


def _vault() -> "Vault":
    from planeyard_core.platform.vault import Vault
    from planeyard_core.settings import VaultSettings

    return Vault(_settings(VaultSettings).master_keys.get_secret_value())


def _database() -> "Database":
    from planeyard_core.platform.database import Database
    from planeyard_core.settings import Settings

    return Database(_settings(Settings).database_url.get_secret_value())


def _migrated_database() -> "Database":
    from planeyard_core.platform.schema_version import require_current_schema

    database = _database()
    require_current_schema(database)
    return database
