"""The worker's Prometheus metrics."""

from prometheus_client import Counter, Histogram

PASSES = Counter("planeyard_passes", "Passes over tenants.", ["outcome"])
WORK_SECONDS = Histogram(
    "planeyard_work_seconds",
    "A pass, a patrol or a job.",
    ["kind"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300),
)
TIME_TO_READY = Histogram(
    "planeyard_time_to_ready_seconds",
    "From a tenant's request to its first Ready.",
    buckets=(5, 7.5, 10, 15, 30, 60, 120, 300),
)
