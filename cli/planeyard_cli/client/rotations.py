"""Says what still depends on a tenant's old keys."""

from planeyard_cli.client.output import print_stderr
from planeyard_cli.client.rest import Json


def show_rotations(tenant: Json) -> None:
    for rotation in tenant["status"]["rotations"]:
        print_stderr(f"The rotation of its {rotation['target']} is {rotation['state']}, and not completed.")
        unlisted = (rotation["nodeCount"] or 0) - len(rotation["nodes"])
        dependants = {
            "nodes": [*rotation["nodes"], *([f"{unlisted} more"] if unlisted else [])],
            "credentials": [one["name"] or one["id"] for one in rotation["credentials"]],
            "join tokens": [one["name"] or one["id"] for one in rotation["joinTokens"]],
        }
        for noun, names in dependants.items():
            if names:
                print_stderr(f"  These {noun} depend on the old one: {', '.join(names)}")
