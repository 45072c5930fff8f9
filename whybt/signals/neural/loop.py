"""The one training loop: seeded Adam with early stopping."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whybt.errors import InputError
from whybt.signals.neural.design import Recipe
from whybt.signals.neural.runtime import Seeded, checked_device, threads

Progress = Callable[[int, int], None]

_VALIDATED_AT_ONCE = 512


@dataclass(frozen=True)
class Losses:
    """The mean loss of each epoch, without the penalty on the weights."""

    train: list[float]
    validation: list[float]

    @property
    def best_epoch(self) -> int:
        return int(np.argmin(self.validation)) + 1


def train(
    module: nn.Module,
    loss: Callable[..., Tensor],
    examples: Sequence[Tensor],
    validation: Sequence[Tensor],
    recipe: Recipe,
    progress: Progress,
    *,
    draws: bool = True,
) -> Losses:
    """Leave `module` on the CPU, in evaluation mode, with the weights of its best epoch.

    `loss` takes a batch of each tensor of `examples`. `draws` is False if it uses no random numbers, which
    saves routing every operation through the seeded generator.
    """
    device = checked_device(recipe.device)
    module.to(device)
    examples, validation = ([each.to(device) for each in span] for span in (examples, validation))
    optimiser, shuffler = _adam(module, recipe), np.random.default_rng(recipe.seed)
    seeded = Seeded(recipe.seed + 1) if draws else nullcontext()
    losses, best, count = Losses([], []), {}, len(examples[0])
    # Batches of equal size, so that the last is never a single example, which batch norm refuses.
    batches = max(1, round(count / recipe.batch_size))
    with threads(recipe.threads), torch.enable_grad():
        for epoch in range(recipe.epochs):
            module.train()
            total = torch.zeros((), device=device)
            for rows in torch.from_numpy(shuffler.permutation(count)).to(device).tensor_split(batches):
                progress(epoch, recipe.epochs)
                batch = [each[rows] for each in examples]
                with seeded:
                    value = loss(*batch)
                optimiser.zero_grad()
                value.backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                total += value.detach() * len(rows)
            module.eval()
            with torch.no_grad(), seeded:
                parts = zip(*(each.split(_VALIDATED_AT_ONCE) for each in validation), strict=True)  # type: ignore[no-untyped-call]
                checked = sum(float(loss(*part)) * len(part[0]) for part in parts) / len(validation[0])
            if not math.isfinite(checked + float(total)):
                break
            losses.train.append(float(total) / count)
            losses.validation.append(checked)
            if losses.best_epoch == epoch + 1:
                best = {name: each.detach().clone() for name, each in module.state_dict().items()}
            elif epoch + 1 - losses.best_epoch >= recipe.patience:
                break
    if not best:
        raise InputError(
            "The network's loss was NaN or infinite in its first epoch. Lower its learning_rate."
        )
    module.load_state_dict(best)
    module.cpu()
    progress(recipe.epochs, recipe.epochs)
    return losses


def _adam(module: nn.Module, recipe: Recipe) -> torch.optim.Adam:
    learning = [each for each in module.parameters() if each.requires_grad]
    if not learning:
        raise InputError(
            f"{type(module).__name__} has no weights to train. If it is trained, give trained_until."
        )
    # Adam's weight decay is the gradient of an L2 penalty of half its size. Biases go free.
    groups: list[dict[str, Any]] = [
        {"params": [each for each in learning if each.ndim > 1], "weight_decay": 2 * recipe.l2},
        {"params": [each for each in learning if each.ndim <= 1]},
    ]
    return torch.optim.Adam(groups, lr=recipe.learning_rate, fused=True)
