"""The base of every section of the config."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Settings(BaseModel):
    """Frozen, strictly typed settings. A field's docstring is its comment in the ready configs."""

    model_config = ConfigDict(
        frozen=True,
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class IsPath:
    """Marks a setting as a path. A config's paths are relative to it, and a run stores only their names."""


FilePath = Annotated[str, IsPath]


def _split_names(value: object) -> object:
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return tuple(value) if isinstance(value, list) else value


# A TOML list, or "Open,RSI_7" as typed after --set.
Names = Annotated[tuple[str, ...], BeforeValidator(_split_names)]
