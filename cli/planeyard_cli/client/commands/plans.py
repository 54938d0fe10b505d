from planeyard_cli.client.resources import resource

command = resource(
    "plans",
    "What is for sale.",
    {
        "DEFAULT": "default",
        "PRIVATE": "private",
        "STORAGE": "storageQuota",
        "POOL": "warmPool",
        "WARM": "warmReady",
        "DESCRIPTION": "description",
    },
)
