"""Makes a user's module behave as the shipped ones do, or says why it cannot."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from whybt.errors import InputError
from whybt.signals.neural.runtime import Seeded

_PROBES = 7
_RESHAPES = ("View", "Squeeze", "Unsqueeze", "Select", "Slice", "Reshape", "Clone", "ToCopy", "UnsafeView")
_CASTS = (Tensor.float, Tensor.double)


class _Precision(TorchFunctionMode):
    """Keeps a computation in one precision, even if it calls .float() or starts from torch.zeros."""

    def __init__(self, precision: torch.dtype) -> None:
        super().__init__()
        self._precision = precision

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func in _CASTS:
            return args[0].to(self._precision)
        args, kwargs = tree_map_only(Tensor, self._cast, (args, kwargs or {}))
        result = func(*args, **kwargs)
        return self._cast(result) if isinstance(result, Tensor) else result

    def _cast(self, tensor: Tensor) -> Tensor:
        return tensor.to(self._precision) if tensor.dtype in (torch.float32, torch.float64) else tensor


class Adapted(nn.Module):
    """Gives (batch, steps): a path of returns, or one column of log-odds.

    Making one runs the module on a few inputs of the given `shape`, which also sizes any lazy layer.
    """

    def __init__(self, module: nn.Module, shape: tuple[int, ...], horizon: int, *, classifies: bool) -> None:
        super().__init__()
        self.module, self._classifies, self._name = (
            module.cpu().float().eval(),
            classifies,
            type(module).__name__,
        )
        # Positive, as prices are, for a module that takes their logs.
        probes = 0.5 + torch.rand(_PROBES, *shape, generator=torch.Generator().manual_seed(0))
        with torch.enable_grad():
            outputs = self._checked(probes.requires_grad_())
        widths = (1, 2) if classifies else (1, horizon)
        if outputs.ndim == 0 or len(outputs) != _PROBES or outputs[0].numel() not in widths:
            wanted = (
                "one number, or two for down and up" if classifies else "one return, or one for each step"
            )
            raise InputError(
                f"{self._name} gives the shape {tuple(outputs.shape)} for inputs of {tuple(probes.shape)}. "
                f"For each input it must give {wanted}."
            )
        self.steps = 1 if classifies else outputs[0].numel()
        self._gives_probabilities = classifies and _ends_in_probabilities(outputs)
        self._check_independence(probes.detach())

    def forward(self, inputs: Tensor) -> Tensor:
        with _Precision(inputs.dtype):
            outputs: Tensor = self.module(inputs).reshape(len(inputs), -1)
        if self._gives_probabilities:
            return outputs[:, -1:].logit(eps=1e-7)
        return outputs.diff(dim=1) if self._classifies and outputs.shape[1] == 2 else outputs

    def _checked(self, inputs: Tensor) -> Tensor:
        try:
            with _Precision(inputs.dtype):
                outputs = self.module(inputs)
        except Exception as error:  # The user's code may raise anything.
            axes = "batch, lookback, features" if inputs.ndim == 3 else "batch, features"
            raise InputError(
                f"{self._name} fails on inputs of the shape {tuple(inputs.shape)}, which is ({axes}): "
                f"{type(error).__name__}: {error}. Make its sizes agree with features and lookback."
            ) from error
        if not isinstance(outputs, Tensor):
            raise InputError(f"{self._name} gives a {type(outputs).__name__}, and must give one tensor.")
        return outputs

    def _check_independence(self, probes: Tensor) -> None:
        """A score that depends on its batch would see later candles in replay, and differ on paper."""
        with torch.no_grad(), Seeded(0):
            together, again = (self._checked(probes).flatten() for _ in range(2))
            apart = torch.cat([self._checked(each[None]).flatten() for each in probes])
        if not torch.allclose(together, again, rtol=0, atol=0, equal_nan=True):
            raise InputError(
                f"{self._name} is random in evaluation mode, so its trades could not be explained. Draw "
                "random numbers only if self.training."
            )
        noise = 1e-6 + 1e-4 * float(together.nan_to_num().abs().max())
        if not torch.allclose(together, apart, rtol=0, atol=noise, equal_nan=True):
            raise InputError(
                f"{self._name}'s output for one input depends on the others in its batch, which would be "
                "look-ahead. Give recurrent and attention layers batch_first=True, and reduce over no batch."
            )


def _ends_in_probabilities(outputs: Tensor) -> bool:
    """Read as log-odds, a probability would always mean up."""
    step: Any = outputs.grad_fn
    while step and step.name().startswith(_RESHAPES):
        step = step.next_functions[0][0]
    return bool(step and step.name().startswith(("Sigmoid", "Softmax")))
