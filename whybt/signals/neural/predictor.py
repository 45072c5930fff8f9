"""A trained module with its scaling, as a function of numpy arrays."""

import base64
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.signals.neural.runtime import threads
from whybt.signals.neural.scaling import Scaling

# So many input cells keep a layer's activations in the processor's cache.
_CELLS_AT_ONCE = 30_000


@dataclass(frozen=True, eq=False)
class Predictor:
    """Gives (inputs, steps) outputs.

    `module` has single precision, whose rounding depends on the size of the batch. That is good enough to
    search and to average. Whatever decides a trade comes from a copy in double precision.
    """

    module: nn.Module
    inputs: Scaling
    outputs: Scaling

    def exact(self, inputs: Floats) -> Floats:
        return self._in_parts(self._double, torch.float64, inputs)

    def rough(self, inputs: Floats) -> Floats:
        return self._in_parts(self.module, torch.float32, inputs)

    def linearised(self, inputs: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The rough outputs, and a function from weights on them to the gradient of their weighted sum."""
        given = torch.tensor(inputs, requires_grad=True)
        with threads(1), torch.enable_grad():
            outputs = self._run(self.module, torch.float32, given)

        def gradient(weights: Floats) -> Floats:
            with threads(1):
                return torch.autograd.grad(outputs, given, torch.tensor(weights), retain_graph=True)[
                    0
                ].numpy()

        return outputs.detach().numpy(), gradient

    def scaled(self, inputs: Floats) -> Floats:
        return self.inputs.apply(torch.tensor(inputs)).numpy()

    def state(self) -> dict[str, Any]:
        # Tied weights share memory, which safetensors refuses.
        tensors = {name: each.contiguous().clone() for name, each in self.module.state_dict().items()}
        weights = base64.b64encode(safetensors.torch.save(tensors)).decode()
        return {"inputs": self.inputs.state(), "outputs": self.outputs.state(), "safetensors": weights}

    @classmethod
    def from_state(cls, module: nn.Module, state: dict[str, Any]) -> Predictor:
        load_weights(module, base64.b64decode(state["safetensors"]))
        return cls.of(module, Scaling.from_state(state["inputs"]), Scaling.from_state(state["outputs"]))

    @classmethod
    def of(cls, module: nn.Module, inputs: Scaling, outputs: Scaling) -> Predictor:
        return cls(module.cpu().float().eval().requires_grad_(False), inputs, outputs)

    @cached_property
    def _double(self) -> nn.Module:
        return deepcopy(self.module).double()

    def _in_parts(self, module: nn.Module, precision: torch.dtype, inputs: Floats) -> Floats:
        if not len(inputs):
            return np.empty((0, len(self.outputs.spread)))
        parts = np.array_split(inputs, min(len(inputs), 1 + inputs.size // _CELLS_AT_ONCE))
        with threads(1), torch.no_grad():
            return torch.cat([self._run(module, precision, torch.tensor(part)) for part in parts]).numpy()

    def _run(self, module: nn.Module, precision: torch.dtype, inputs: Tensor) -> Tensor:
        outputs = module(self.inputs.apply(inputs).to(precision))
        return self.outputs.undo(outputs.reshape(len(inputs), -1).double())


def load_weights(module: nn.Module, content: bytes) -> None:
    try:
        module.load_state_dict(safetensors.torch.load(content), assign=True)
    except (RuntimeError, safetensors.SafetensorError) as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(
            f"The weights do not load into {type(module).__name__}: {cause}. They must be a safetensors file "
            "of this module's state_dict."
        ) from error
