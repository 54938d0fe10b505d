from base64 import b64encode

import yaml

from planeyard_core.pki.certificates import KeyPair

# Every pass renders several kubeconfigs, and the C emitter is many times faster.
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def kubeconfig(*, cluster: str, server: str, ca_bundle: str, user: str, pair: KeyPair) -> str:
    context = f"{user}@{cluster}"
    login = {"client-certificate-data": encode(pair.certificate), "client-key-data": encode(pair.private_key)}
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": cluster, "cluster": {"server": server, "certificate-authority-data": encode(ca_bundle)}}],
        "users": [{"name": user, "user": login}],
        "contexts": [{"name": context, "context": {"cluster": cluster, "user": user}}],
        "current-context": context,
    }
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False)


def encode(text: str) -> str:
    return b64encode(text.encode()).decode()
