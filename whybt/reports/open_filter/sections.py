"""The study's page, in the paper's order and with its numbers for tables and figures."""

from collections.abc import Iterator

from markupsafe import Markup

from whybt.reports.open_filter import graphs, plots
from whybt.reports.open_filter.columns import RETURNS, Row, strategies, table, the_filter
from whybt.reports.open_filter.summary import WITHOUT_LSTM, Results, headline, paragraphs
from whybt.reports.pages import Block, Section, Table
from whybt.research.monthly import CLASSIFICATION
from whybt.research.open_filter import claims
from whybt.signals.edge_choice import months_needed

LSTM_TABLES = ("lstm_lookbacks", "lstm_months")

_READING = (
    "Each feature shows the weight of its edge into the target, in log-odds for one standard deviation. Blue is "
    "positive and red negative. A frame marks a filter's feature. The arcs on the left are edges among the "
    "features: point at a feature to see those from its parents, with their weights. They do not affect trading, "
    "and their directions are weak evidence, as many features are nearly collinear."
)


def sections(results: Results) -> list[Section]:
    return [
        Section("Summary", [*paragraphs(results), headline(results)]),
        Section("Method", list(_method(results))),
        Section("Training windows", list(_windows(results))),
        Section("Edges and filters", list(_edges(results))),
        Section("The best months", [graphs.STYLE, *_best_months(results)]),
        Section("LSTM", list(_lstm(results))),
        Section("Exploratory months", list(_compared(results["exploring"], "exploring", 4))),
        Section("Test months", list(_compared(results["testing"], "testing", 6))),
        Section("Test graphs", list(_test_graphs(results))),
        Section("In hindsight", list(_hindsight(results))),
    ]


def _heading(text: str) -> Markup:
    return Markup("<h3>{}</h3>").format(text)


def _where(rows: list[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def _shown_windows(results: Results) -> Iterator[tuple[int, str]]:
    """The paper's window and the chosen one, each with its name."""
    chosen = results["choice"]["window"]
    for window in dict.fromkeys((claims.WINDOW, chosen)):
        roles = ["the paper's window"] * (window == claims.WINDOW) + ["chosen here"] * (window == chosen)
        yield window, f"{window} months, {' and '.join(roles)}"


def _method(results: Results) -> Iterator[Block]:
    model = results["model"]
    search = f"is fixed at {model['alpha_max']:g}"
    if model["alpha_min"] != model["alpha_max"]:
        way = "log-spaced values" if model["search"] == "grid" else "draws of Optuna's TPE"
        search = (
            f"is the best of {model['trials']} {way} from {model['alpha_max']:g} to {model['alpha_min']:g}"
        )
    yield (
        f'This is the study of "{claims.TITLE}". Its Figures 1, 3 and 4 are diagrams of the method, with no data. '
        "The model, NLBPM, is a NOTEARS-linear graph whose edges into the target give the probability that the "
        "next close is higher (Figure 1). Each month, its L1 penalty alpha is chosen by the return in the month "
        "before, and it is refitted with that month (Figure 3). It buys with all its cash on a probability above "
        "0.5, and otherwise sells (Figure 4). Each month starts flat, and trades at the next open."
    )
    yield (
        "The paper states neither its range of alpha, its number of trials nor its edge threshold, so its run "
        f"cannot be repeated exactly. Here alpha {search}, and an edge exists if its weight is above "
        f"{results['edge_threshold']:g} in size. That took {results['fits']:,} fits with the {model['solver']} solver."
    )
    yield (
        'A filter trades only in the months whose graph has its edge. "Mean return" is over those months, as in the '
        'paper. "Over all months" counts the idle ones as zero. The paper\'s "trades" are taken as round trips.'
        + " The shaded columns have the paper's figures."
        * results["papers_data"]
    )
    yield plots.rolling_windows(_where(results["months"], window=results["choice"]["window"]))
    yield _heading("Table 1: features")
    yield table("features", results["features"], ("feature", "group", "description"))


def _windows(results: Results) -> Iterator[Block]:
    windows = results["windows"]
    yield (
        f"Each window trades the same {windows[0]['months']} exploratory months with no filter. The highest mean "
        f"return at a fee of 0.1% is chosen: {results['choice']['window']} months. "
        f"Holding earned {windows[0]['buy_and_hold']:+.2%}."
    )
    yield _heading("Table 2: mean monthly return")
    yield (
        "The four fees rescore one set of signals, whose alphas were chosen at 0.1%. The paper does not say so, but "
        "it gives one column of trades and one table of classification scores for all fees, and its win rate and "
        "trades for 15 months recur in its Table 4 at 0.1%."
    )
    yield table("windows", windows, ("window", *claims.FEES, "win_rate", "round_trips"))
    yield plots.fees(windows)
    yield _heading("Table 3: classification")
    yield table("windows_classification", windows, ("window", *CLASSIFICATION))


def _edges(results: Results) -> Iterator[Block]:
    months = results["windows"][0]["months"]
    yield (
        "Each edge into the target as a filter, on the exploratory months. The paper takes the highest win rate "
        "among the filters that improve on no filter and are active often enough. It accepts 27 months of 48 and "
        f"refuses 2, but gives no limit. Here a filter qualifies with {months_needed(months)} months of {months}."
        + " The paper's text gives figures for three edges; the rest are in its supplement S1, which is not used here."
        * results["papers_data"]
    )
    columns = ("window", "edge", "months", "positive", "negative", *RETURNS[1:], "qualifies", "chosen")
    shown = [column for column in columns if column not in ("window", "round_trips", "chosen")]
    for window, name in _shown_windows(results):
        rows = _where(results["edges"], window=window)
        chosen = next((row["edge"] for row in rows if row["chosen"]), None)
        [unfiltered] = _where(results["windows"], window=window)
        yield _heading(name)
        yield (
            f"With no filter, the mean return is {unfiltered['mean_return']:+.2%} and the win rate "
            f"{unfiltered['win_rate']:.1%}. On this window the criteria give {the_filter(chosen)}."
        )
        yield plots.edge_counts(rows)
        yield table("", _by_win_rate(rows), shown, edge="Filter")
    yield _file(table("edges", results["edges"], columns))


def _by_win_rate(rows: list[Row]) -> list[Row]:
    return sorted(
        rows, key=lambda row: (not row["qualifies"], -(row["win_rate"] or 0), -(row["mean_return"] or 0))
    )


def _file(full: Table) -> Table:
    return Table(full.name, full.rows, shown=False)


def _drawings(results: Results, period: str, window: int) -> Markup:
    features, choices = [row["feature"] for row in results["features"]], ("papers_choice", "choice")
    marked = [results[each]["edge"] for each in choices if results[each]["window"] == window]
    return graphs.drawings(_where(results["graphs"], period=period, window=window), features, marked)


def _best_months(results: Results) -> Iterator[Block]:
    yield f"The graphs of the exploratory months with the highest returns. {_READING}"
    for window, name in _shown_windows(results):
        best = _where(results["graphs"], period="explored", window=window)
        yield _heading(f"Figure 6: {name}")
        edges = results["papers_choice"]["edge"], "RSI_7", "RSI_14"
        weights = [[graph["edges"].get(edge, 0) for graph in best] for edge in edges]
        found = (
            f"An edge from {edges[0]} is in {sum(each != 0 for each in weights[0])} of these {len(best)} graphs, "
            f"a negative one from RSI_7 in {sum(each < 0 for each in weights[1])}, and "
            f"a positive one from RSI_14 in {sum(each > 0 for each in weights[2])}."
        )
        if "paper_return" in best[0]:
            earned = ", ".join(f"{graph['paper_return']:+.2%}" for graph in best)
            found += f" The paper's four have all three, and earned {earned}."
        yield found
        yield _drawings(results, "explored", window)
    best = _where(results["graphs"], period="explored")
    yield _file(table("best_months", best, ("window", "month", "return", "buy_and_hold", "alpha")))


def _lstm(results: Results) -> Iterator[Block]:
    if results["lstm"] in WITHOUT_LSTM:
        yield WITHOUT_LSTM[results["lstm"]]
        return
    yield (
        f"Each lookback trades the exploratory months on the paper's window of {claims.WINDOW} months. The highest "
        f"mean return is chosen: {results['choice']['lookback']} candles, where the paper chose {claims.LOOKBACK}. "
        "The paper takes its network's settings from another study and does not list them. This one has those of "
        "whybt's lstm config, with one seed. It stops early on the validation month, and is not refitted on it."
    )
    rows = results["lookbacks"]
    columns = ("lookback", "mean_return", "buy_and_hold", "win_rate", "round_trips", *CLASSIFICATION)
    yield table(LSTM_TABLES[0], rows, columns)
    yield Table(LSTM_TABLES[1], results["lstm_months"], shown=False)


def _compared(rows: list[Row], name: str, number: int) -> Iterator[Block]:
    rows = strategies(rows)
    yield _heading(f"Table {number}: returns in {rows[0]['of_months']} months")
    yield table(name, rows, ("strategy", *RETURNS))
    yield _heading(f"Table {number + 1}: classification")
    yield table(f"{name}_classification", rows[:-1], ("strategy", "months", *CLASSIFICATION))


def _test_graphs(results: Results) -> Iterator[Block]:
    yield f"The graph of each test month, as in the paper's supplement S3. Returns are without a filter. {_READING}"
    for window, name in _shown_windows(results):
        [row] = _where(results["tested_edges"], window=window, edge=results["papers_choice"]["edge"])
        yield _heading(name)
        yield (
            f"The edge from {row['edge']} is positive in {row['positive']} of these graphs, and negative in "
            f"{row['negative']}."
            + " In the paper it is negative in all four of its months."
            * (results["papers_data"] and window == claims.WINDOW)
        )
        yield _drawings(results, "tested", window)
    edges = [
        {
            "window": graph["window"],
            "month": graph["month"],
            "source": source,
            "target": target,
            "weight": weight,
        }
        for graph in results["graphs"]
        for source, target, weight in [
            *((source, "target", weight) for source, weight in graph["edges"].items()),
            *graph["among_features"],
        ]
    ]
    yield Table("graphs", edges, shown=False)


def _hindsight(results: Results) -> Iterator[Block]:
    yield (
        "The paper has no such tables. They show how much the test result depends on the choices. To pick a row "
        "from them would be to choose on the test months."
    )
    yield _heading("Each window in the test months")
    rows = [{**row, "filter": row["edge"] or "none"} for row in results["tested_windows"]]
    yield table("tested_windows", rows, ("filter", "window", *RETURNS))
    for window, name in _shown_windows(results):
        yield _heading(f"Each filter in the test months: {name}")
        yield table("", _where(results["tested_edges"], window=window), ("edge", *RETURNS), edge="Filter")
    yield _file(
        table("tested_edges", results["tested_edges"], ("window", "edge", "positive", "negative", *RETURNS))
    )
    features = [row["feature"] for row in results["features"]]
    months = [
        {key: month[key] for key in month if key != "edges"}
        | {f"edge_{name}": month["edges"].get(name, 0.0) for name in features}
        for month in results["months"]
    ]
    yield "Every month of every window, with its alpha and its edges:"
    yield Table("months", months, shown=False)
