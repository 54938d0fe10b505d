"""The certificates of the management cluster and of the datastores are made once, at the first start."""

import shutil
from datetime import timedelta

from planeyard_core.pki.certificates import KeyPair, Subject, issue, new_ca, new_signing_key
from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_core.platform.database import utc_now
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.shell import write_private

PLANEYARD_USER = "planeyard"

_LIFETIME = timedelta(days=3650)


def ensure_pki(sandbox: Sandbox) -> None:
    folder = sandbox.node_folder / "pki"
    if folder.exists():
        return
    draft = folder.with_name("pki.new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    for name, text in _files(sandbox).items():
        write_private(draft / name, text)
    draft.rename(folder)


def pair_of(sandbox: Sandbox, name: str) -> KeyPair:
    return KeyPair(*((sandbox.node_folder / f"pki/{name}.{suffix}").read_text() for suffix in ("crt", "key")))


def _files(sandbox: Sandbox) -> dict[str, str]:
    now, addresses = utc_now(), sandbox.addresses
    ca, etcd_ca, signing_key = new_ca("sandbox", now), new_ca("sandbox-etcd", now), new_signing_key()

    stores_ca = new_ca("sandbox-stores", now)

    def leaf(issuer: KeyPair, subject: Subject) -> KeyPair:
        return issue(issuer, subject, now, _LIFETIME)

    names = (addresses.node, addresses.kubernetes_service, "kubernetes.default.svc", "kubernetes.default")
    pairs = {
        "ca": ca,
        "apiserver": leaf(ca, Subject("kube-apiserver", "system:masters", server_names=names)),
        "kubelet": leaf(ca, Subject("kubelet", server_names=(addresses.node,), client=False)),
    }
    of_stores = {
        "etcd-ca": etcd_ca,
        "etcd-server": leaf(etcd_ca, Subject("etcd", server_names=(addresses.node,))),
        # The other datastores have their own CA, so that a tenant's certificate for them is no login to etcd.
        "stores-ca": stores_ca,
        "stores-server": leaf(stores_ca, Subject("stores", server_names=(addresses.node,), client=False)),
        "etcd-root": leaf(etcd_ca, Subject("root")),
    }
    logins = {
        "admin": Subject("admin", "system:masters"),
        "planeyard": Subject(PLANEYARD_USER, "system:masters"),
        "kubelet": Subject(f"system:node:{sandbox.node_name}", "system:nodes"),
    }
    files = {"sa.pub": signing_key.public_key, "sa.key": signing_key.private_key}
    for name, pair in (pairs if sandbox.cluster else pairs | of_stores).items():
        files |= {f"{name}.crt": pair.certificate, f"{name}.key": pair.private_key}
    for name, subject in logins.items():
        files[f"{name}.conf"] = kubeconfig(
            cluster=f"planeyard-{sandbox.name}" + (f"-{sandbox.cluster.name}" if sandbox.cluster else ""),
            server=f"https://{addresses.node}:6443",
            ca_bundle=ca.certificate,
            user=name,
            pair=leaf(ca, subject),
        )
    return files
