"""The start as a user makes it: from an installed package, outside the checkout, beside the tests' own sandbox."""

import os
import re
import subprocess
import sys
from pathlib import Path

from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.shell import run
from tests.support.packaging.venvs import install_command
from tests.support.sandbox.installation import Installation
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
HOST_FOLDERS = ("/opt", "/usr/libexec", "/lib", "/etc", "/var/lib", "/var/log", "/run", "/dev/shm")
HOST_SETTINGS = ("vm/overcommit_memory", "kernel/panic", "kernel/panic_on_oops", "net/ipv4/ip_forward")


def host_state(ip, installation):
    cgroups = {folder for folder, _, _ in os.walk("/sys/fs/cgroup") if "planeyard" in folder}
    return {
        "routes": run(ip, "-4", "route", "show", "table", "all"),
        "links": sorted(path.name for path in Path("/sys/class/net").iterdir()),
        "mounts": Path("/proc/self/mounts").read_text(),
        "cgroups": {folder for folder in cgroups if installation.sandbox.addresses.host_link not in folder},
        "files": {path for folder in HOST_FOLDERS for path in Path(folder).iterdir()},
        "settings": [Path("/proc/sys", name).read_text() for name in HOST_SETTINGS],
    }


def install(requirement, folder):
    command = install_command(requirement, ROOT / "constraints.txt", folder / "venv")
    name = f"beside-{os.getpid()}"

    def planeyard(*arguments):
        env = {"PATH": "/usr/bin:/bin", "PLANEYARD_SANDBOX": name}
        env |= {key: value for key, value in os.environ.items() if key.startswith("PLANEYARD_SANDBOX_")}
        result = subprocess.run([command, *arguments], cwd=folder, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return planeyard, Sandbox.named(name)


def test_a_wheel_starts_a_sandbox_that_survives_a_restart_and_leaves_nothing(installation, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, seconds=600)
    planeyard, sandbox = install(f"{next(tmp_path.glob('*.whl'))}[sandbox]", tmp_path)
    ip = installation.programs["ip"]
    before = host_state(ip, installation)

    try:
        planeyard("up")
        assert re.search(r"(?s)kube-system.*was served warm: \d\.\d\d s", planeyard("sandbox", "demo"))
        exports = planeyard("env")
        tenant = f"kubectl --cache-dir={tmp_path}/cache --kubeconfig={sandbox.folder}/demo.kubeconfig"
        shell = ["/bin/sh", "-e"]
        assert "Ready" in run(*shell, stdin=f"{exports}\nkubectl --cache-dir={tmp_path}/cache get tcp -A")
        run(*shell, stdin=f"{exports}\n{tenant} create configmap marker")
        assert installation.api.tenants(name="demo") == []
        assert not sandbox.state.block.overlaps(installation.sandbox.state.block)

        planeyard("down")
        assert f"unreachable {sandbox.state.block}" in run(ip, "route")
        assert installation.api.get("/readyz").is_success
        planeyard("up")
        planeyard("up")
        assert planeyard("env") == exports
        beside = Installation(sandbox, tmp_path)
        kubectl = beside.kubectl_with((sandbox.folder / "demo.kubeconfig").read_text())
        until(lambda: kubectl.works("get", "configmap/marker"), "the tenant is back with its data", period=1)
        assert [tenant["name"] for tenant in beside.api.tenants()] == ["demo"]
    finally:
        planeyard("down", "--wipe")

    assert host_state(ip, installation) == before
    assert not sandbox.folder.exists()


def test_a_git_install_starts_a_sandbox(tmp_path):
    # A repository of the files as they are now: the checkout's own may lack changes, or be shallow or partial.
    repository = tmp_path / "planeyard.git"
    run("git", "init", "--bare", repository)
    git = ["git", "-C", ROOT, f"--git-dir={repository}", "--work-tree=."]
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "--no-gpg-sign", "--message=all")
    # Before 24.1, pip refuses a URL that has no host.
    planeyard, _ = install(f"planeyard[sandbox] @ git+file://localhost{repository}", tmp_path)

    try:
        planeyard("up")
        assert "kube-system" in planeyard("sandbox", "demo")
    finally:
        planeyard("down", "--wipe")
