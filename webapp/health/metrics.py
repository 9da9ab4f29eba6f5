"""Prometheus's text: this process's counters, and the whole installation's state."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from webapp.health import traffic
from webapp.health.status import IMPORTS, UPLOADS, Status


def exposition(status: Status) -> bytes:
    return generate_latest(traffic.registry) + generate_latest(_Gauges(status))


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"mercek_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: dict) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"mercek_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


@dataclass
class _Gauges:
    status: Status

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status, disk = self.status, self.status.disk
        passing = {name: not fault for name, fault in status.checks.items()}
        yield _gauges("ready", "1 if this process's check passes", "check", passing)
        yield _gauges("runs", "Runs that are kept", "state", status.runs)

        lines: dict[str, list] = {"runs": [], UPLOADS: [], IMPORTS: []}
        for line in status.queue:
            lines.get(line.work, lines["runs"]).append(line)
        waiting = {kind: sum(line.waiting for line in some) for kind, some in lines.items()}
        longest = {k: max((x.longest_wait_s for x in some), default=0) for k, some in lines.items()}
        yield _gauges("queue_waiting", "Work that no worker has begun", "kind", waiting)
        yield _gauges("queue_oldest_seconds", "The age of the oldest of it", "kind", longest)

        live = [worker for worker in status.workers if worker.answering]
        states = {"answering": len(live), "silent": len(status.workers) - len(live)}
        yield _gauges("workers", "Workers", "state", states)
        yield _gauge("worker_slots", "Runs that can go at once", sum(w.slots for w in live))

        free = {"web": disk.free_bytes}
        free |= {"workers": min(w.disk_free_bytes for w in live)} if live else {}
        yield _gauges("disk_free_bytes", "Here, and on the fullest worker", "place", free)
        yield _gauge("disk_bytes", "The size of this process's disk", disk.total_bytes)
        yield _gauge("database_bytes", "The size of the database", disk.database_bytes)
