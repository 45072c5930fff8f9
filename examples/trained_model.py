"""A model that you trained yourself. whybt trades it only after the end of its training data."""

from sklearn.linear_model import LogisticRegression

import whybt


@whybt.feature(window=2)
def last_move(candles):
    return 100 * candles.close.pct_change()


candles = whybt.demo_candles()
past = candles.loc["2004":"2005"]
inputs, rose = last_move(past).to_frame("last_move"), past.close.shift(-1) > past.close
model = LogisticRegression().fit(inputs[1:-1], rose[1:-1])

provider = whybt.SklearnProvider(model, [last_move], trained_until="2005-12")
print(
    whybt.backtest(data=candles, end="2006-01", provider=provider, overrides={"filter.edges": []}).explain(1)
)
