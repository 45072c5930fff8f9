"""What is known about a feature, and CryptoMLE's categories."""

from typing import Literal, NamedTuple

Unit = Literal["quote", "base", "index"]

# Price levels are nearly collinear, so their attributions are large and cancel. One group holds them all.
LEVELS = "Price levels"

# Each category's subcategories, with the group that their features have by default.
CATEGORIES = {
    "Market data": {
        "Prices": "Price moves",
        "Volume": "Volume",
        "Volatility": "Volatility",
        "History": "Earlier moves",
        "Candlestick analysis": "Candle shapes",
    },
    "Technical analysis": {
        "Trend indicators": "Trend",
        "Momentum indicators": "Oscillators",
        "Volatility indicators": "Volatility",
        "Volume indicators": "Volume",
    },
    "Blockchain": {
        name: f"On-chain {name.lower()}"
        for name in (
            *("Addresses", "Economics", "Exchange", "Fees and revenues", "Market"),
            *("Mining", "Network usage", "Supply", "Transactions"),
        )
    },
}
CATEGORY_OF = {subcategory: name for name, members in CATEGORIES.items() for subcategory in members}
# The levels by which explanations are summed, and the key of each in a trade's SHAP values.
SUMS = {"group": "groups", "subcategory": "subcategories", "category": "categories"}


class Feature(NamedTuple):
    """`unit` is "quote" or "base" for an amount of that asset, and "index" for a plain number.

    Explanations lead with sums by `group`. A `cumulative` feature depends on where the history starts, however
    long ago that was. Only a feature that is not `complete` can be missing after its warm-up.
    """

    name: str
    category: str
    subcategory: str
    group: str
    unit: Unit
    description: str
    cumulative: bool = False
    complete: bool = True
    own: bool = False


def described(
    name: str,
    subcategory: str,
    description: str,
    unit: Unit = "index",
    *,
    level: bool = False,
    cumulative: bool = False,
    complete: bool = True,
) -> Feature:
    category = CATEGORY_OF[subcategory]
    group = LEVELS if level else CATEGORIES[category][subcategory]
    return Feature(name, category, subcategory, group, unit, description, cumulative, complete)
