// The overview: the account beside buy-and-hold, months, costs, and both accounts with their cautions.

async function overviewView(run, place) {
  const found = await part(`overview/${place}`, content => ({...content, times: summed(content.steps ?? [])}));
  const status = run.status && statusCard(run.status, run.symbols[place]?.symbol);
  if (found.missing) return html("div.page", null, status, card("results", "No results yet", {}, note(found.missing)));
  const {quote} = assets(found.symbol), row = name => found.account.rows.find(each => each[0] === name);
  const tiles = ["Return", "Max drawdown", "Sharpe", "Exposure", "Fees", "Round trips"].map(name =>
    tile(name === "Fees" ? `Fees, ${quote}` : name, row(name)[1], `Buy-and-hold ${row(name)[2]}`,
      name === "Return" ? tone(found.costs.profit) : ""));
  return html("div.page", null,
    status,
    html("div.lead", null, html("h1", null, found.verdict),
      html("p.about", null, `${found.symbol} · ${found.timeframe} candles · ${moment(found.start)} to ${moment(found.end)} UTC`)),
    html("div.tiles", null, tiles),
    html("div.columns", null,
      html("div.stack", null, equityCard(found, place, quote),
        found.symbols.columns.length > 0 && comparisonCard("symbols", "By symbol", "Choose a symbol above for its monthly trials and trades.", found.symbols),
        monthsCard(found), costsCard(found.costs, quote)),
      html("div.stack", null,
        comparisonCard("account", "The account", `What the run made, in ${quote}`, found.account),
        found.trials && comparisonCard("trials", "Monthly trials", "The same decisions, each month from a flat start", found.trials),
        found.notes.length > 0 && card("notes", "Notes on this run", {}, html("ul.notes", null, found.notes.map(each => html("li", null, each)))))));
}

const comparisonCard = (name, title, about, {columns, rows, cautions = []}) =>
  card(name, title, {about}, table(["", ...columns], rows, "<"), cautions.map(caution));

function drawdowns(values) {
  let peak = -Infinity;
  return values.map(value => value / (peak = Math.max(peak, value)) - 1);
}

function equityCard({times, value, holding}, place, quote) {
  const window = timeWindow(`equity ${place}`, [times[0], times.at(-1)], 10 * (times[1] - times[0]));
  const falls = [holding, value].map(drawdowns), [least, most] = extent(value, holding);
  const lines = (points, x, y) => points.map((each, at) => svg(`path.line.${at ? "strategy" : "holding"}`, {d: linePath(each, x, y)}));
  const describe = time => {
    const at = nearest(times, time);
    return [`${moment(times[at])} UTC`, [["Strategy", `${money(value[at])} ${quote}`], ["Its drawdown", percent(falls[1][at])],
      ["Buy-and-hold", `${money(holding[at])} ${quote}`], ["Its drawdown", percent(falls[0][at])]]];
  };
  const equity = timeChart("equity", "The value of the account and of buy-and-hold", window, {describe, plan(x) {
    const points = [holding, value].map(each => visiblePoints(times, each, x)), log = least > 0 && chosen.scale === "log";
    return {values: padded(pointValues(points), 0.05, log), log, shapes: y => lines(points, x, y)};
  }});
  const drawdown = timeChart("drawdown", "Drawdown from the peak", window, {describe, plan(x) {
    const points = falls.map(each => visiblePoints(times, each, x));
    return {values: [1.08 * pointValues(points)[0] || -0.01, 0], format: percentTick, shapes: y => [
      svg("path.area", {d: `${linePath([[points[1][0][0], 0], ...points[1], [points[1].at(-1)[0], 0]], x, y)}Z`}), lines(points, x, y)]};
  }});
  chosen.scale ??= most / least > 4 ? "log" : "linear";
  const tools = [legend([["strategy", "Strategy"], ["holding", "Buy-and-hold"]]),
    least > 0 && choice("scale", "Scale", {linear: "Linear", log: "Log"}, equity.redraw), zoomButtons(window)];
  return card("equity", "Account value", {about: `In ${quote}, at each close`, tools}, equity, html("h3", null, "Drawdown from the peak"), drawdown);
}

// Blue above zero and orange below, from white at no size to full colour at `share` 1.
const heat = (value, share) => `color-mix(in srgb, var(--${tone(value) || "up"}) ${Math.round(100 * share)}%, white)`;

function monthsCard({months}) {
  const body = html("div.months");
  const options = {account: "Account", holding: "Buy-and-hold", ...(Object.keys(months.trial).length ? {trial: "Trials"} : {})};
  const largest = Math.max(...Object.values(months).flatMap(Object.values).map(Math.abs), 1e-9);
  const cell = value => (value === undefined ? "" :
    html("span.heat", {style: {background: heat(value, 0.5 * Math.sqrt(Math.abs(value) / largest))}}, change(value, 1).slice(0, -1)));

  function draw() {
    const shown = months[chosen.months], years = [...new Set(Object.keys(shown).map(month => month.slice(0, 4)))];
    put(body, table(["", ...MONTHS, chosen.months === "trial" ? "Mean" : "Year"], years.map(year => {
      const values = MONTHS.map((_, at) => shown[`${year}-${String(at + 1).padStart(2, "0")}`]);
      const known = values.filter(value => value !== undefined);
      const total = chosen.months === "trial" ? known.reduce((sum, each) => sum + each) / known.length
        : known.reduce((product, each) => product * (1 + each), 1) - 1;
      return [year, ...values.map(cell), html("strong", null, change(total, 1).slice(0, -1))];
    }), "<"), chosen.months === "trial" && note("Trials ignore the filter, and do not compound."));
  }

  const tools = choice("months", "Whose returns", options, draw);
  draw();
  return card("months", "Monthly returns", {about: "In percent, after costs", tools}, body);
}

function costsCard(costs, quote) {
  const {start, profit, fees, fills, turnover} = costs, maybe = (value, format) => (value == null ? "n/a" : format(value));
  return card("costs", "Costs", {about: `In ${quote}. Any slippage is in the fills' prices.`}, html("div.tiles.plain", null,
    tile("Profit before fees", signedMoney(profit + fees, start), "Fees added back, not reinvested"),
    tile("Fees", money(fees, start), `${percent(fees / start, 1)} of the starting cash`),
    tile("Profit after fees", signedMoney(profit, start), `From ${money(start)}`, tone(profit)),
    tile("Turnover", money(turnover, start), `In ${counted(fills, "fill")}`),
    tile("Fees over turnover", maybe(costs.fee_rate, value => percent(value, 3)), "On each side"),
    tile("Mean round trip", maybe(costs.mean_trip, value => change(value, 3)),
      costs.winning_trips == null ? "None has ended" : `After fees; ${percent(costs.winning_trips, 1)} won`)));
}
