"""The training loop of every torch network, and a network's weights as plain arrays."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from ml.learning import Watch


def device() -> torch.device:
    """Where `optimise` runs, and so where a batch must be put."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype(on_gpu: bool = False) -> torch.dtype:
    """bfloat16 doubles the speed where the processor has it, and is far slower elsewhere."""
    if on_gpu:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Build a network inside this, for first weights that depend on `seed` alone."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def optimise(
    module: nn.Module,
    batch_loss: Callable[[np.random.Generator], torch.Tensor],
    steps: int,
    seed: int,
    *,
    rate: float = 2e-3,
    weight_decay: float = 0.01,
    muon: bool = False,
    validation_loss: Callable[[], float] | None = None,
    checks: int = 10,
    watch: Watch = lambda share, losses: None,
) -> None:
    """Train `module` in place, by AdamW with one cycle that peaks at `rate`.

    `muon` takes Muon's orthogonal steps instead, for a module whose weights are all matrices.
    `batch_loss` draws a batch with the generator that it is given. At `checks` even intervals,
    `watch` is told the losses. With `validation_loss`, the weights kept are those for which it was
    lowest, which may be the first. The module ends on the CPU, in evaluation mode.
    """
    module.to(device())
    trained = [weights for weights in module.parameters() if weights.requires_grad]
    optimiser = (
        torch.optim.Muon(trained, rate, weight_decay=weight_decay)
        if muon
        else torch.optim.AdamW(trained, rate, weight_decay=weight_decay, fused=True)
    )
    rng, stops = np.random.default_rng(seed), np.linspace(0, steps, checks + 1).round().astype(int)
    lowest, best, done = np.inf, None, 0
    with seeded(seed), torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for stop in np.unique(stops).tolist():
            module.train()
            recent = []
            for step in range(done, stop):
                optimiser.param_groups[0]["lr"] = rate * _one_cycle((step + 0.5) / steps)
                optimiser.zero_grad()
                loss = batch_loss(rng)
                loss.backward()
                optimiser.step()
                recent.append(loss.detach())
            module.eval()
            done, losses = stop, {"training": float(torch.stack(recent).mean())} if recent else {}
            if validation_loss:
                with torch.no_grad():
                    losses["validation"] = float(validation_loss())
                if losses["validation"] < lowest:
                    lowest, best = losses["validation"], deepcopy(module.state_dict())
            watch(stop / max(steps, 1), losses)
    if best is not None:
        module.load_state_dict(best)
    module.zero_grad()
    module.cpu()


def _one_cycle(share: float, peak: float = 0.15) -> float:
    """A straight rise and a cosine fall. torch's OneCycleLR divides by zero for some lengths."""
    if share < peak:
        return share / peak
    return 0.5 + 0.5 * float(np.cos(np.pi * (share - peak) / (1 - peak)))


def arrays_of(module: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    state = module.state_dict()
    return {prefix + name: value.cpu().numpy().copy(order="C") for name, value in state.items()}


def load_arrays(module: nn.Module, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
    """Fill `module` from a model file's arrays, or raise ValueError where one does not fit."""
    state = {}
    for name, value in module.state_dict().items():
        array, shape, dtype = arrays.get(prefix + name), tuple(value.shape), value.numpy().dtype
        if array is None or array.shape != shape or array.dtype != dtype:
            raise ValueError(f"{prefix}{name} should be an array of {dtype} with the shape {shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{prefix}{name} holds numbers out of range")
        state[name] = torch.tensor(array)
    module.load_state_dict(state)
    module.eval()
