"""Lists the nodes of a cluster. They are counted from their table form, which is a hundredth of their size."""

from collections.abc import Iterator

from planeyard_core.models.base import Document
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import OversizedError

# This allows for twice the 5,000 nodes that Kubernetes supports. The tenant's owner can make any number of them.
_MAX_NODE_PAGES = 20


def count_nodes(client: KubeClient) -> tuple[int, int]:
    """Returns how many there are, and how many of them are Ready."""
    states: list[str] = []
    after, limit = "", 500
    for _ in range(_MAX_NODE_PAGES):
        try:
            page = client.table_page(kinds.NODE, after, limit)
        except OversizedError:
            # A node's row can be as large as the node, and two of the largest fit an answer.
            limit = max(2, limit // 16)
            continue
        column = [definition["name"] for definition in page["columnDefinitions"]].index("Status")
        states += (row["cells"][column] for row in page["rows"] or ())
        if not (after := page["metadata"].get("continue", "")):
            break
    return len(states), sum("Ready" in state.split(",") for state in states)


def node_metadata(client: KubeClient) -> Iterator[Document]:
    """The pages are small, since a node's metadata lists every field of its status."""
    return client.all_metadata(kinds.NODE, page_size=200)
