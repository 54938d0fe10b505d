from planeyard_cli.client.resources import resource

command = resource(
    "versions",
    "Kubernetes versions on offer.",
    {"KINE": "kineImage", "COREDNS": "coreDnsTag", "KONNECTIVITY": "konnectivityTag"},
)
