"""This web process's own counters. No label takes a value that a client chose."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

registry = CollectorRegistry()
ProcessCollector(registry=registry)

OPEN = Gauge("mercek_connections", "Requests and websockets under way", ["kind"], registry=registry)
_REQUESTS = Counter(
    "mercek_requests", "Requests answered", ["route", "method", "status"], registry=registry
)
_SECONDS = Histogram(
    "mercek_request_seconds",
    "From a request's arrival to the last byte of its answer",
    ["route"],
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 60),
    registry=registry,
)


def count(route: str, method: str, status: int, seconds: float) -> None:
    _REQUESTS.labels(route, method if method in METHODS else "other", status).inc()
    _SECONDS.labels(route).observe(seconds)
