"""How a network is built and trained. The defaults are its paper's."""

from typing import Any, Literal

from pydantic import Field, model_validator

from whybt.settings import Settings

Architecture = Literal["cnn", "lstm", "cnn_lstm", "cnn_lstm_vae", "gru", "seq2seq", "wavenet", "nbeats"]
Loss = Literal["mse", "mae", "log_loss"]

MAX_LOOKBACK = 2000

_MULTI_STEP = {"horizon": 7, "units": 256, "dropout": 0.0, "loss": "mae"}
_MULTI_STEP |= {"batch_size": 128, "learning_rate": 1e-4, "l2": 0.0}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "gru": _MULTI_STEP | {"units": 100},
    **dict.fromkeys(("seq2seq", "wavenet", "nbeats"), _MULTI_STEP),
}


class Recipe(Settings):
    """How a network is trained."""

    epochs: int = Field(default=100, ge=1)
    """The most passes over the training span. The pass with the best validation loss is kept."""

    patience: int = Field(default=10, ge=1)
    """Stop after this many passes without a better validation loss."""

    batch_size: int = Field(default=32, ge=1)
    """Examples for each step of Adam."""

    learning_rate: float = Field(default=1e-3, gt=0)
    """Adam's step size."""

    l2: float = Field(default=1e-4, ge=0)
    """This times the sum of the squared weights is added to the loss."""

    seed: int = Field(default=0, ge=0, lt=2**63)
    """Seeds the first weights, the order of the examples and dropout."""

    device: str = "cpu"
    """Where torch trains, such as "cuda". Scores are always computed on the CPU."""

    threads: int = Field(default=1, ge=1, le=256)
    """CPU threads for training. Another number rounds differently, and so gives another model."""


class Sized(Recipe):
    """A shipped network's size."""

    units: int = Field(default=64, ge=1, le=2048)
    """The width of each layer: filters, recurrent units and dense neurons."""

    dropout: float = Field(default=0.2, ge=0, lt=1)
    """The share of units that is dropped while training."""


class Design(Sized):
    """A network that forecasts the next closes."""

    provider: Architecture
    """Which provider. It decides the other settings of this section."""

    lookback: int = Field(default=30, ge=4, le=MAX_LOOKBACK)
    """How many candles the network reads."""

    horizon: int = Field(default=1, ge=1, le=365)
    """How many closes it forecasts. The score is the forecast return to the last of them."""

    loss: Literal["mse", "mae"] = "mse"
    """Mean squared or mean absolute error."""

    def own_settings(self) -> dict[str, Any]:
        """Without those that a subclass for the config adds."""
        return self.model_dump(include=set(VaeDesign.model_fields))

    @model_validator(mode="before")
    @classmethod
    def _with_its_papers_defaults(cls, given: Any) -> Any:
        return _DEFAULTS.get(str(given.get("provider")), {}) | given if isinstance(given, dict) else given


class VaeDesign(Design):
    """A CNN-LSTM that reads each candle's latent mean from a variational autoencoder."""

    latent: int = Field(default=16, ge=1, le=256)
    """The autoencoder's latent dimensions."""

    kl_weight: float = Field(default=1e-4, ge=0)
    """The weight of the KL divergence beside the squared reconstruction error."""

    vae_epochs: int = Field(default=50, ge=1)
    """The most passes that train the autoencoder, and never more than epochs. It is then frozen."""


def design_of(provider: str, **changes: Any) -> Design:
    return (VaeDesign if provider == "cnn_lstm_vae" else Design).model_validate(
        {"provider": provider, **changes}
    )
