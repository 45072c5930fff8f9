// A forecaster's counterfactual: the actual and the changed history, the forecast from each, and the target band.

function counterfactualSection(found, market, text) {
  const [times, ahead] = [found.times, found.forecast_times].map(each => each.map(Date.parse));
  const band = found.target_band ?? {low: [], high: []}, {quote} = assets(market.symbol), body = html("div");
  const sides = ["actual", "changed"], step = market.timeframe;

  function picture(series) {
    const forecasts = series === "close" && ahead.length > 0;
    const moves = found.actual[series].map((value, at) => (value ? found.changed[series][at] / value - 1 : 0));
    const largest = Math.max(...moves.map(Math.abs));
    return drawing(text, 250, width => {
      const x = scale([times[0] - step / 2, (forecasts ? ahead : times).at(-1) + step], [58, width - 4]);
      const values = [...sides.map(side => found[side][series]), ...(forecasts ? [band.low, band.high, ...sides.map(side => found[side].forecast)] : [])];
      const y = scale(padded(extent(...values), 0.1), [168, 4]), half = Math.max((x(step) - x(0)) / 2, 5);
      const path = (at, prices) => linePath(at.map((time, place) => [time, prices[place]]), x, y);
      // The changes are often too small to see on the prices, so they have a strip of their own.
      const strip = scale([-largest, largest], [246, 202]), thick = Math.max(0.35 * (x(step) - x(0)), 0.5);
      return [valueAxis(x, y), timeAxis(x, y),
        largest ? [rule(x.from, strip(0), x.to, strip(0), "axis"), label(x.from - 8, strip(0), "Change", "end"),
          [largest, -largest].map(value => label(x.from - 8, strip(value), `${plus(value)}${amount(100 * value, 2)}%`, "end")),
          times.map((time, at) => box(x(time) - thick, strip(0), x(time) + thick, strip(moves[at]), "move", withTip(`Candle of ${moment(time)} UTC`,
            sides.map(side => [capital(side), amount(found[side][series][at])]))))]
          : label(x.from, 224, `No ${series} was changed.`),
        // An open side runs to the edge of the picture.
        forecasts && ahead.map((time, at) => (band.low[at] ?? band.high[at]) != null
          && box(x(time) - half, y(band.low[at] ?? y.low), x(time) + half, y(band.high[at] ?? y.high), "target")),
        forecasts && rule(x(times.at(-1)), y.to, x(times.at(-1)), y.from, "cursor"),
        sides.map(side => [svg(`path.line.history.${side}`, {d: path(times, found[side][series])}), forecasts && [
          svg(`path.line.forecast.${side}`, {d: path([times.at(-1), ...ahead], [found[side].close.at(-1), ...found[side].forecast])}),
          svg(`circle.dot.${side}`, {cx: x(ahead.at(-1)), cy: y(found[side].forecast.at(-1)), r: 3})]])];
    });
  }

  const names = Object.fromEntries(["close", "open", "high", "low", "volume"].map(name => [name, capital(name)]));
  const draw = () => put(body, picture(chosen.series)), tools = choice("series", "Series", names, draw);
  const [least, most] = [band.low.at(-1), band.high.at(-1)];
  draw();
  return card("counterfactual", found.status === "failed" ? "No other signal was found" : "The nearest other history", {about: `In ${quote}, by open time`, tools},
    legend([["actual", "Actual"], ["changed", "Changed"], ["forecast", "Forecast of the close"], found.target_band && ["target", "Target band"]]),
    body,
    ahead.length > 0 && table(["", "Last close", `Forecast close of ${moment(ahead.at(-1))}`, "Signal"], sides.map(side =>
      [capital(side), amount(found[side].close.at(-1)), amount(found[side].forecast.at(-1)), found[side].signal]), "<"),
    html("p", null, text),
    found.target_band && note(`The target band is what was asked for: a last forecast close${least == null ? "" : ` above ${amount(least)}`}`
      + `${most == null ? "" : ` up to ${amount(most)}`}. It is not a confidence interval.`));
}
