"""Asks a management cluster whether it has come up."""

import json
from datetime import datetime

from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.programs.cache import Programs
from planeyard_sandbox.shell import attempt


def kubectl_output(sandbox: Sandbox, programs: Programs, *arguments: str) -> str:
    """Returns nothing if the command fails."""
    result = attempt(
        *sandbox.kubectl(programs["kubectl"]), "--request-timeout=5s", *arguments, env={"PATH": programs.path}
    )
    return "" if result.returncode else result.stdout


def is_node_ready(sandbox: Sandbox, programs: Programs, since: datetime) -> bool:
    """The node's own status may be left from the last run; a fresh lease shows that its kubelet is back."""
    names = (f"{kind}/{sandbox.node_name}" for kind in ("node", "lease"))
    if not (output := kubectl_output(sandbox, programs, "get", "--namespace=kube-node-lease", "--output=json", *names)):
        return False
    node, lease = json.loads(output)["items"]
    ready = any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"]["conditions"])
    is_tainted = any(t["key"].endswith(("/not-ready", "/unreachable")) for t in node["spec"].get("taints", []))
    return ready and not is_tainted and datetime.fromisoformat(lease["spec"]["renewTime"]) > since
