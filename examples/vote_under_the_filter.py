"""Three models vote, and trade only while the causal graph has the edge Open -> target."""

from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

import whybt

members = [
    whybt.SklearnProvider(LogisticRegression(), ["RSI_7", "RSI_14", "Stoch_RSI"]),
    whybt.SklearnProvider(Ridge(alpha=0.01), ["Open", "Close"]),
    whybt.SklearnProvider(DecisionTreeClassifier(max_depth=3), ["RSI_7", "MACD_diff"]),
]
vote = whybt.Combined(members, method="vote")
print(whybt.backtest(data=whybt.demo_candles(), start="2006-06", provider=vote).explain(1))
