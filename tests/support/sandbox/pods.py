from tests.support.clients.kubectl import Kubectl
from tests.support.specs import BUSYBOX
from tests.support.waiting import until


def start_pod(admin: Kubectl, name: str, node: str, script: str, tool: str | None = None) -> None:
    volumes = [{"name": "tool", "hostPath": {"path": tool}}] if tool else []
    mounts = [{"name": "tool", "mountPath": "/kubectl"}] if volumes else []
    main = {"name": "main", "image": BUSYBOX, "command": ["sh", "-c", script], "volumeMounts": mounts}
    spec = {"nodeName": node, "containers": [main], "volumes": volumes, "terminationGracePeriodSeconds": 0}
    until(lambda: admin.get("serviceaccount/default"), "pods can be made")
    admin.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec})
    admin("wait", "--for=condition=Ready", "--timeout=100s", f"pod/{name}")
