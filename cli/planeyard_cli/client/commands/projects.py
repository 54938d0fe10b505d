from planeyard_cli.client.resources import resource

command = resource(
    "projects",
    "Customers, and their quotas.",
    {
        "TENANTS": "used.tenants",
        "MAX TENANTS": "quota.tenants",
        "REPLICAS": "used.replicas",
        "MAX REPLICAS": "quota.replicas",
        "EXTERNAL ID": "externalId",
    },
)
