"""What the focusing net sees in one scan."""

import numpy as np
import torch

from ml.core.result import Figure
from ml.radar.files.line import Line
from ml.radar.focusing import kernels
from ml.radar.focusing.hyperbolas import Focus, find_hyperbolas
from ml.radar.focusing.kernels import BINS, LEAD, PERIOD, TIMES
from ml.radar.focusing.net import Net
from ml.radar.recognition.explain import activations_figure, filters_figure, saliency_figure


def explained(net: Net, focus: Focus, scan: Line) -> list[Figure]:
    found = find_hyperbolas(scan.data, scan.dt_ns, focus)
    flat, facts = torch.tensor(found.flat, requires_grad=True), torch.from_numpy(found.facts)
    logits, leading = net.pooled(net.reader.both_ways(flat, facts), facts)
    best, second = logits.topk(2).values
    (slopes,) = torch.autograd.grad(best - second, flat)
    row = int(leading)
    pull = np.abs(slopes[row].numpy() * found.flat[row])[:, :TIMES]
    with torch.no_grad():
        weights = net.reader.filters.weight[:, :TIMES].numpy()
        filtered = net.reader.filtered(flat[row]).numpy()
    return [
        saliency_figure(
            "Where the answer came from",
            scan,
            _on_scan(pull, found.apex[row], found.time_ns[row], focus, scan),
        ),
        filters_figure(
            "The hyperbola that it read, flattened: offset across, time down",
            found.flat[row, :, :TIMES].T[None],
        ),
        filters_figure("First layer: its filters across, time down", weights.T[None]),
        activations_figure(
            "First layer's activations: offset across, filters down", filtered.T[None]
        ),
    ]


def _on_scan(
    gather: np.ndarray, apex: np.ndarray, apex_ns: float, focus: Focus, scan: Line
) -> np.ndarray:
    """A (BINS, TIMES) array bent back along its hyperbola, in the scan's shape."""
    (trace, sample, slope), (samples, traces) = apex, scan.data.shape
    away = np.arange(traces) - trace
    ticks = (scan.dt_ns * np.arange(samples)[:, None] - apex_ns) * PERIOD / focus.period_ns + sample
    times = np.rint((ticks - np.hypot(sample, slope * away)) / 2 + LEAD).astype(int)
    bins = np.rint((away / kernels.reach_of(sample, slope) + 1) * (BINS // 2)).astype(int)
    return np.pad(gather, 1)[bins.clip(-1, BINS) + 1, times.clip(-1, TIMES) + 1]
