"""Merging into the user's own kubeconfig."""

import pytest
import yaml

from planeyard_cli.client.errors import CommandError
from planeyard_cli.client.kubeconfig_file import merge_kubeconfig, own_kubeconfig


def config(name, server="https://a.test"):
    context = {"name": name, "context": {"cluster": name, "user": name}}
    lists = {"clusters": [{"name": name, "cluster": {"server": server}}], "users": [{"name": name, "user": {}}]}
    return {"apiVersion": "v1", "kind": "Config", "contexts": [context], "current-context": name, **lists}


def test_other_entries_a_chosen_namespace_and_a_link_stay(tmp_path):
    real, link = tmp_path / "real", tmp_path / "config"
    mine = config("mine") | {"preferences": {"colors": True}}
    mine["contexts"] += [{"name": "acme", "context": {"cluster": "acme", "user": "acme", "namespace": "shop"}}]
    real.write_text("\ufeff" + yaml.safe_dump(mine).replace("\n", "\r\n"))
    link.symlink_to(real)

    for server in ("https://old.test", "https://new.test"):
        merge_kubeconfig(link, config("acme", server))

    merged = yaml.safe_load(real.read_text())
    assert merged["clusters"] == config("mine")["clusters"] + config("acme", "https://new.test")["clusters"]
    assert (merged["contexts"], merged["preferences"], merged["current-context"]) == (
        mine["contexts"],
        mine["preferences"],
        "acme",
    )
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (True, 0o600, 2)


@pytest.mark.parametrize("text", [None, "", "apiVersion: v1\nclusters: null\ncontexts: null\nusers: null\n"])
def test_a_file_with_nothing_in_it_is_filled(tmp_path, text):
    file = tmp_path / ("new/config" if text is None else "config")
    if text is not None:
        file.write_text(text)

    merge_kubeconfig(file, config("acme"))

    assert yaml.safe_load(file.read_text()) == config("acme")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config", "a: [", "not valid"),
        ("config", "kind: Pod", "one document of the kind Config"),
        ("config", "users: 1", "users"),
        ("config.lock", "", "remove it"),
    ],
)
def test_a_file_that_is_no_kubeconfig_or_is_being_written_is_left_alone(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)

    with pytest.raises(CommandError, match=cause):
        merge_kubeconfig(tmp_path / "config", config("acme"))

    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: text}


def test_the_first_of_several_files_is_the_one(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", ":/a:/b")

    assert str(own_kubeconfig()) == "/a"
