import json

import pytest
import yaml

from planeyard_core.clusters.kubeconfig import read_kubeconfig
from planeyard_core.errors import InvalidError
from planeyard_core.pki.certificates import new_ca
from planeyard_core.pki.kubeconfig import encode, kubeconfig
from planeyard_core.platform.database import utc_now
from tests.support.servers.registered import TOKEN, cluster_kubeconfig

CA, OTHER = new_ca("one", utc_now()), new_ca("other", utc_now())
CLEAN = kubeconfig(cluster="a", server="https://k8s.example.test:6443", ca_bundle=CA.certificate, user="a", pair=CA)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        json.dumps(yaml.safe_load(CLEAN)),
        "---\n" + CLEAN.replace("6443", "6443/") + "preferences: {}\n",
        CLEAN.rpartition("current-context")[0],
        CLEAN.replace("contexts:", "- name: b\n  user: {exec: {command: rm}}\ncontexts:"),
    ],
)
def test_a_kubeconfig_as_people_save_it_gives_the_same_login(text):
    assert read_kubeconfig(text) == read_kubeconfig(CLEAN)
    assert read_kubeconfig(text).certificate == CA


@pytest.mark.parametrize(
    ("cluster", "user", "field", "cause"),
    [
        ({}, {"exec": {"command": "aws"}}, "user.exec", "runs no program"),
        ({}, {"auth-provider": {"name": "gcp"}}, "user.auth-provider", "runs no program"),
        ({}, {"tokenFile": "/token"}, "user.tokenFile", "names a file"),
        ({}, {"client-key": "/key"}, "user.client-key", "names a file"),
        ({}, {"client-certificate": "/crt"}, "user.client-certificate", "names a file"),
        ({"certificate-authority": "/ca"}, None, "cluster.certificate-authority", "--flatten"),
        ({"insecure-skip-tls-verify": True}, None, "cluster.insecure-skip-tls-verify", "cannot be true"),
        ({"proxy-url": "http://proxy"}, None, "cluster.proxy-url", "not supported"),
        ({}, {"token": TOKEN, "as": "root"}, "user.as", "not supported"),
        ({"server": "http://plain"}, None, "cluster.server", "https URL"),
        ({"server": f"https://me:{TOKEN}@host"}, None, "cluster.server", "no login"),
        ({"server": "https://host:99999"}, None, "cluster.server", "https URL"),
        ({"server": "https://a..b"}, None, "cluster.server", "https URL"),
        ({"certificate-authority-data": "DATA+OMITTED"}, None, "cluster.certificate-authority-data", "PEM"),
        ({"certificate-authority-data": encode("text")}, None, "cluster.certificate-authority-data", "PEM"),
        ({}, {"token": f"{TOKEN}\r\nImpersonate-User: root"}, "user.token", "one word"),
        ({}, {"token": "REDACTED"}, "user.token", "--raw"),
        ({}, {}, "user", "needs a token"),
        ({}, {"client-key-data": encode(CA.private_key)}, "user", "needs both"),
        (
            {},
            {"client-certificate-data": encode(CA.certificate), "client-key-data": encode(OTHER.private_key)},
            "user.client-certificate-data",
            "key",
        ),
    ],
)
def test_what_would_run_a_program_read_a_file_or_fail_is_refused_by_name(cluster, user, field, cause):
    with pytest.raises(InvalidError) as raised:
        read_kubeconfig(cluster_kubeconfig(cluster, user))

    ((named, message),) = raised.value.errors
    assert (named, cause in message, TOKEN in raised.value.message) == (f"kubeconfig.{field}", True, False)


@pytest.mark.parametrize("text", ["~/.kube/config", "a: [", "contexts: 3", "current-context: gone", "[]"])
def test_other_text_is_refused(text):
    with pytest.raises(InvalidError, match="kubeconfig"):
        read_kubeconfig(text)
