"""Makes a user's module behave as the shipped ones do, or says why it cannot."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from whybt.errors import InputError

_PROBES = 7
# The deviations of the random weights under which a module is tried.
_SCRAMBLES = (0.3, 0.3, 1.0, 1.0, *[3.0] * 12)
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

    Making one tries the module on inputs of the given `shape`, which also sizes any lazy layer. Copies with
    random weights then show what it could do once trained. Make it inside `Seeded`.
    """

    def __init__(self, module: nn.Module, shape: tuple[int, ...], horizon: int, *, classifies: bool) -> None:
        super().__init__()
        self.module, self._classifies = module.cpu().float().eval(), classifies
        self._name = type(module).__name__
        # Positive, as prices are, for a module that takes their logs.
        probes = 0.5 + torch.rand(_PROBES, *shape, generator=torch.Generator().manual_seed(0))
        with torch.no_grad():
            outputs = self._tried(self.module, probes)
            if (
                not outputs.ndim
                or len(outputs) != _PROBES
                or outputs[0].numel() not in (1, 2 if classifies else horizon)
            ):
                wanted = (
                    "one number, or two for down and up" if classifies else "one return, or one for each step"
                )
                raise InputError(
                    f"{self._name} gives the shape {tuple(outputs.shape)} for inputs of {tuple(probes.shape)}. "
                    f"For each input it must give {wanted}."
                )
            self.steps = 1 if classifies else outputs[0].numel()
            possible = self._possible_outputs(probes.double())
        self._gives_probabilities = classifies and self._are_probabilities(possible, outputs[0].numel())

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = _called(self.module, inputs).reshape(len(inputs), -1)
        if self._gives_probabilities:
            outputs = (
                outputs[:, -1:] / outputs.sum(dim=1, keepdim=True) if outputs.shape[1] == 2 else outputs
            ).logit(1e-7)
        return outputs.diff(dim=1) if self._classifies and outputs.shape[1] == 2 else outputs

    def _possible_outputs(self, probes: Tensor) -> Tensor:
        trial, random, found = deepcopy(self.module).double(), torch.Generator().manual_seed(0), []
        self._check_independence(trial, probes)
        for index, deviation in enumerate(_SCRAMBLES):
            for weights in trial.parameters():
                weights.normal_(0, deviation, generator=random)
            if index < 2:
                self._check_independence(trial, probes)
            found.append(self._tried(trial, probes * 10 ** (index % 6 - 1) * (-1) ** (index // 8)).flatten())
        return torch.cat(found)

    def _are_probabilities(self, outputs: Tensor, width: int) -> bool:
        """Read as log-odds, a probability would always mean up."""
        below, above = bool((outputs < 0).any()), bool((outputs > 0).any())
        if above and not below and not (outputs > 1 + 1e-9).any():
            return True
        if width == 1 and not (below and above):
            raise InputError(
                f"{self._name}'s output is never {'positive' if below else 'negative'}, so as log-odds it would "
                "give one signal for ever. End it with a linear layer, a sigmoid or a softmax."
            )
        return False

    def _tried(self, module: nn.Module, inputs: Tensor) -> Tensor:
        try:
            outputs = _called(module, inputs)
        except Exception as error:  # The user's code may raise anything.
            axes = "batch, lookback, features" if inputs.ndim == 3 else "batch, features"
            raise InputError(
                f"{self._name} fails on inputs of the shape {tuple(inputs.shape)}, which is ({axes}): "
                f"{type(error).__name__}: {str(error).rstrip('.')}. Do its sizes agree with features and lookback?"
            ) from error
        if not isinstance(outputs, Tensor):
            raise InputError(f"{self._name} gives a {type(outputs).__name__}, and must give one tensor.")
        return outputs

    def _check_independence(self, module: nn.Module, probes: Tensor) -> None:
        """A score that depends on its batch would see later candles in replay, and differ on paper."""
        together, again = (self._tried(module, probes).flatten() for _ in range(2))
        apart = torch.cat([self._tried(module, each[None]).flatten() for each in probes])
        if not torch.allclose(together, again, rtol=0, atol=0, equal_nan=True):
            raise InputError(
                f"{self._name} is random in evaluation mode, so its trades could not be explained. Draw "
                "random numbers only if self.training."
            )
        noise = 1e-9 * (1 + float(together.nan_to_num().abs().max()))
        if not torch.allclose(together, apart, rtol=0, atol=noise, equal_nan=True):
            raise InputError(
                f"{self._name}'s output for one input depends on the others in its batch, which would be "
                "look-ahead. Give recurrent and attention layers batch_first=True, and reduce over no batch."
            )


def _called(module: nn.Module, inputs: Tensor) -> Any:
    # A copy, as a module may standardise in place.
    with _Precision(inputs.dtype):
        return module(inputs.clone())
