// The trades view: the chart and the log, beside the explanation of what is selected.

function preparedMarket(content, symbol) {
  const market = {...content, symbol, times: summed(content.steps)};
  market.trades = rowsOf(content.trades).map((row, place) => {
    const time = Date.parse(row.filled_at);
    // A fill's marker is on the candle in which it happened, which on paper may not have closed yet.
    return {...row, place, time, candle: time - ((time - market.times[Math.max(below(market.times, time + 1) - 1, 0)]) % market.timeframe)};
  });
  market.untraded = rowsOf(content.untraded).map(row =>
    ({...row, time: Date.parse(row.at), candle: market.times[decidingCandle(market, Date.parse(row.at))]}));
  return market;
}

// The link is followed too, so the address bar has it where a browser guards its clipboard.
function copyLink({currentTarget: link}) {
  navigator.clipboard?.writeText(link.href).then(() => put(link, "Copied"), () => put(link, "See the address bar"));
}

async function tradesView(run, place) {
  const market = await part(`market/${place}`, content => preparedMarket(content, run.symbols[place].symbol));
  if (!market.times.length) return html("div.page", null, card("prices", "No candles yet", {}, note("The run has not stored a candle yet.")));
  const linkTo = row => (row.id ? address({trade: row.id}) : address({at: row.at, symbol: symbolOf(run, place)}));
  const select = (row, stepping) => go(linkTo(row), stepping);
  const chart = priceChart(market, place, select), log = tradeLog(market, select, chart.redraw);
  const head = html("header"), body = html("div.body", {id: "explanation", tabindex: 0});
  const panel = html("aside.panel", {"aria-label": "Explanation"}, head, body);
  let latest;

  async function show(query, refreshing) {
    const asked = query.has("trade") || query.has("at"), turn = (latest = {});
    const row = query.has("trade") ? market.trades.find(each => `${each.id}` === query.get("trade"))
      : query.has("at") ? market.untraded.find(each => each.at === query.get("at")) : market.trades.at(LIVE ? -1 : 0) ?? market.untraded[0];
    if (!row) {
      put(head, html("h1", null, asked ? "Not in this run" : "Nothing to explain"));
      return put(body, html("section.card", null, note(asked ? "This run has no such trade or blocked signal." : "No trade was made, and no signal was blocked.")));
    }
    log.mark(row, !refreshing);
    const {title, content, band} = await (row.id ? tradeExplanation : untradedExplanation)(market, place, row, run.symbols.length > 1);
    if (turn !== latest) return;
    const focused = document.activeElement;
    chart.mark(row, band, asked && !refreshing);
    put(head, html(`span.chip.${row.id ? row.side : ""}`, null, row.id ? row.side : `wanted a ${row.side}`),
      html("h1", {"aria-live": "polite"}, title), html("span.about", null, `${moment(row.time)} UTC`),
      html("div.tools", null, html("a", {id: "link", href: linkTo(row), onclick: copyLink}, "Copy link"),
        html("div.choice", null, html("button", {id: "previous", title: "Previous (k)", "aria-label": "Previous", onclick: () => log.step(-1)}, "‹"),
          html("button", {id: "next", title: "Next (j)", "aria-label": "Next", onclick: () => log.step(1)}, "›"))));
    put(body, content);
    panel.dataset.shows = row.id ?? row.at;
    refocus(focused);
  }

  const keys = {j: () => log.step(1), k: () => log.step(-1), "/": () => document.getElementById("search").focus()};
  return Object.assign(html("div.desk", null, html("div.stack", null, chart.element, log.element), panel), {show, keys});
}
