"""Torch's random numbers and threads, set for the calling thread and then given back."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from whybt.errors import InputError


class Seeded(TorchDispatchMode):
    """While entered, this thread's random operations draw from a generator of its own.

    Seeding the global generator would disturb the user's numbers, and another thread could disturb ours.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._seed = seed
        self._generators: dict[torch.device, torch.Generator] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise torch imports its compiler here, which takes a second.
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if not _is_random(func) or kwargs.get("generator") is not None:
            return func(*args, **kwargs)
        device = torch.device(kwargs.get("device") or getattr(args[0], "device", "cpu"))
        if device not in self._generators:
            self._generators[device] = torch.Generator(device).manual_seed(self._seed)
        generator = self._generators[device]
        if seedable := _with_generator(func):
            return seedable(*args, **kwargs | {"generator": generator})
        # Fused kernels, such as dropout on a GPU, take no generator.
        source = torch if device.type == "cpu" else torch.get_device_module(device)
        place = () if device.type == "cpu" else (device,)
        users_state = source.get_rng_state(*place)
        source.set_rng_state(generator.get_state(), *place)
        try:
            return func(*args, **kwargs)
        finally:
            generator.set_state(source.get_rng_state(*place))
            source.set_rng_state(users_state, *place)


@cache
def _is_random(operation: Any) -> bool:
    return torch.Tag.nondeterministic_seeded in operation.tags


@cache
def _with_generator(operation: Any) -> Any:
    """The overload of `operation` that has the same arguments and a generator."""

    def names(each: Any) -> set[str]:
        return {argument.name for argument in each._schema.arguments}

    packet = operation.overloadpacket
    overloads = [operation, *(getattr(packet, name) for name in packet.overloads())]
    return next((each for each in overloads if names(each) == names(operation) | {"generator"}), None)


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Small networks gain little from more threads, and lose much when the cores are busy."""
    before = torch.get_num_threads()
    if before == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def checked_device(name: str) -> torch.device:
    try:
        torch.ones(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f'Torch cannot train on the device {name!r}: {cause}. Use "cpu".') from error
    return torch.device(name)
