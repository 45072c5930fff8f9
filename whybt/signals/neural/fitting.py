"""Builds and trains networks on arrays. The shipped ones are trained once, and then read from the cache."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from whybt.arrays import Floats
from whybt.signals.neural.design import Design, Loss, Recipe, VaeDesign
from whybt.signals.neural.loop import Losses, Progress, train
from whybt.signals.neural.multistep import Gru, NBeats, Seq2Seq, WaveNet
from whybt.signals.neural.networks import Cnn, CnnLstm, Lstm, Vae
from whybt.signals.neural.predictor import Predictor
from whybt.signals.neural.runtime import Seeded
from whybt.signals.neural.scaling import Scaling
from whybt.signals.remembered import code_version, remembered

_NETWORKS: dict[str, Callable[[int, int, int, int, float], nn.Module]] = {
    "cnn": Cnn,
    "lstm": Lstm,
    "cnn_lstm": CnnLstm,
    "gru": Gru,
    "seq2seq": Seq2Seq,
    "wavenet": WaveNet,
    "nbeats": NBeats,
}
_LOSSES: dict[Loss, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": nn.functional.mse_loss,
    "mae": nn.functional.l1_loss,
    "log_loss": nn.functional.binary_cross_entropy_with_logits,
}
_CODE = ("fitting", "loop", "multistep", "networks", "predictor", "runtime", "scaling")


class Pairs(NamedTuple):
    """Raw inputs, and a row of targets for each."""

    inputs: Floats
    targets: Floats


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that a network learns from."""

    train: Pairs
    validation: Pairs
    inputs: Scaling
    outputs: Scaling
    loss: Loss

    def tensors(self) -> list[list[Tensor]]:
        return [
            [self.inputs.apply(torch.tensor(x)).float(), self.outputs.apply(torch.tensor(y)).float()]
            for x, y in (self.train, self.validation)
        ]

    def of_last(self, candles: int) -> Lesson:
        train, validation = (Pairs(x[:, -candles:], y) for x, y in (self.train, self.validation))
        return replace(self, train=train, validation=validation)

    def teach(self, module: nn.Module, recipe: Recipe, progress: Progress, *, draws: bool = True) -> Trained:
        def loss(inputs: Tensor, targets: Tensor) -> Tensor:
            return _LOSSES[self.loss](module(inputs).reshape(targets.shape), targets)

        examples, validation = self.tensors()
        losses = train(module, loss, examples, validation, recipe, progress, draws=draws)
        return Trained(Predictor.of(module, self.inputs, self.outputs), losses)


def lesson_of_returns(train: Pairs, validation: Pairs, loss: Loss, relative: Sequence[str] = ()) -> Lesson:
    """Returns are scaled and not centred, so that a network that has learnt nothing forecasts no change."""
    outputs = Scaling.standard(train.targets).uncentred()
    return Lesson(train, validation, Scaling.standard(train.inputs, relative), outputs, loss)


class Trained(NamedTuple):
    predictor: Predictor
    losses: Losses

    def state(self) -> dict[str, Any]:
        return {"losses": asdict(self.losses), **self.predictor.state()}

    @classmethod
    def from_state(cls, module: nn.Module, state: dict[str, Any]) -> Trained:
        return cls(Predictor.from_state(module, state), Losses(**state["losses"]))


def build(design: Design, series: int) -> nn.Module:
    size = design.horizon, design.units, design.dropout
    if isinstance(design, VaeDesign):
        vae = Vae(series, design.units, design.latent)
        return nn.Sequential(vae, CnnLstm(design.lookback, design.latent, *size))
    return _NETWORKS[design.provider](design.lookback, series, *size)


def revived(design: Design, series: int, state: dict[str, Any]) -> Trained:
    # On this device, building takes no memory and draws no random numbers.
    with torch.device("meta"):
        empty = build(design, series)
    return Trained.from_state(empty, state)


def fit_network(design: Design, lesson: Lesson, progress: Progress = lambda done, total: None) -> Trained:
    series, settings = lesson.train.inputs.shape[-1], design.own_settings()
    key = [
        *(code_version(*(f"{__package__}.{name}" for name in _CODE)), str(torch.__version__), settings),
        *(lesson.loss, lesson.inputs.state(), lesson.outputs.state(), *lesson.train, *lesson.validation),
    ]
    state = remembered(key, lambda: _trained(design, series, lesson, progress).state())
    return revived(design, series, state)


def _trained(design: Design, series: int, lesson: Lesson, progress: Progress) -> Trained:
    with Seeded(design.seed):
        module = build(design, series)
    if isinstance(design, VaeDesign):
        vae = next(each for each in module.children() if isinstance(each, Vae))
        # One candle of each window, at every lag, since a candle's scaled values depend on its lag.
        examples, validation = (
            [windows[torch.arange(len(windows)), torch.arange(len(windows)) % design.lookback]]
            for windows, _ in lesson.tensors()
        )
        recipe = design.model_copy(update={"epochs": min(design.vae_epochs, design.epochs), "l2": 0.0})
        loss = partial(vae.loss, kl_weight=design.kl_weight)
        train(vae, loss, examples, validation, recipe, lambda done, total: progress(0, design.epochs))
        vae.requires_grad_(False)
    return lesson.teach(module, design, progress, draws=design.dropout > 0)
