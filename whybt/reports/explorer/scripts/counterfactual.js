// A forecaster's counterfactual: the actual and the changed history, the forecast from each, and the target band.

function counterfactualSection(found, market, text) {
  const [times, ahead] = [found.times, found.forecast_times].map(each => each.map(Date.parse));
  const band = found.target_band ?? {low: [], high: []}, {quote} = assets(market.symbol), body = html("div");
  const sides = ["actual", "changed"], step = market.timeframe;

  function picture(series) {
    const forecasts = series === "close" && ahead.length > 0;
    return drawing(text, 190, width => {
      const x = scale([times[0], (forecasts ? ahead : times).at(-1) + step], [58, width - 4]);
      const values = [...sides.map(side => found[side][series]), ...(forecasts ? [band.low, band.high, ...sides.map(side => found[side].forecast)] : [])];
      const y = scale(padded(extent(...values), 0.1), [168, 4]), half = Math.max((x(step) - x(0)) / 2, 5);
      const path = (at, prices) => linePath(at.map((time, place) => [time, prices[place]]), x, y);
      return [valueAxis(x, y), timeAxis(x, y),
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
  return card("counterfactual", "The nearest other history", {about: `Prices in ${quote}`, tools},
    legend([["actual", "Actual"], ["changed", "Changed"], ["forecast", "Forecast of the close"], found.target_band && ["target", "Target band"]]),
    body,
    ahead.length > 0 && table(["", "Last close", `Forecast for ${moment(ahead.at(-1))}`, "Signal"], sides.map(side =>
      [capital(side), amount(found[side].close.at(-1)), amount(found[side].forecast.at(-1)), found[side].signal]), "<"),
    html("p", null, text),
    found.target_band && note(`The target band is what was asked for: a last forecast close${least == null ? "" : ` above ${amount(least)}`}`
      + `${most == null ? "" : ` up to ${amount(most)}`}. It is not a confidence interval.`));
}
