import re
import sys
from pathlib import Path

import pytest

from planeyard_sandbox.shell import run
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if (blocks := re.findall(r"(?s)```bash\n(.*?)```", page.read_text()))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(installation, api, tmp_path, page):
    sandbox = installation.sandbox
    exports = run(sys.executable, "-m", "planeyard_cli", "env", "--name", sandbox.name)
    script = tmp_path / "example.sh"
    habits = f"export KUBECACHEDIR=$PWD PATH={Path(sys.executable).parent}:$PATH PLANEYARD_SANDBOX={sandbox.name}"
    script.write_text("\n".join([exports, f"cd {tmp_path}", habits, *EXAMPLES[page]]))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    before = {tenant["id"] for tenant in api.tenants()}

    try:
        # The first node compiles the addons.
        output = run("bash", "-euo", "pipefail", script, seconds=1200 if "add-node" in script.read_text() else 180)
    finally:
        installation.remove_nodes()
        for tenant in api.tenants():
            if tenant["id"] not in before:
                # One made with kubectl is refused until a worker has seen its resource go.
                until(lambda it=tenant: api.delete(f"/tenants/{it['id']}").status_code == 404, "it is deleted")
        installation.erase(api.tenants(deleted=True))

    assert '"operation"' in output or "kube-system" in output
    assert page != "portal.md" or "account-42 order-1001 starter 0.00" in output
