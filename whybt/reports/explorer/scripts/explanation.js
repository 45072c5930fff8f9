// The explanation of a trade, or of a signal that was not traded. Its sentences are those of `whybt explain`.

// Each of these has a section of its own. Any other passage is listed under the first sentences.
const DRAWN = ["Why", "What if", "Counterfactual", "Edges", "Model"];

async function causalSection(market, place, id) {
  const model = market.models[id];
  return model?.causal && graphSection(model, await part(`graph/${place}/${id}`));
}

async function tradeExplanation(market, place, row) {
  const batch = await part(`trades/${place}/${Math.floor(row.place / market.batch)}`);
  const {entry, headline, passages, model, orders, trip} = batch[row.place % market.batch];
  const told = name => passages.find(([title]) => title === name)?.[1], {quote} = assets(entry.symbol);
  const other = trip && (trip.first === entry.id ? trip.last : trip.first), graph = await causalSection(market, place, model);
  const content = [
    html("section.card.story", {"data-card": "story"},
      html("p.why", null, told("Why")), headline.map(line => html("p", null, line)),
      trip && html("p", null, `The round trip ${trip.profit < 0 ? "lost" : "made"} `,
        html(`strong.${tone(trip.profit)}`, null, `${money(Math.abs(trip.profit), entry.value)} ${quote} (${change(trip.gain)})`),
        ` after fees. It ${other === trip.first ? "opened" : "closed"} with `, html("a", {href: `#trade=${other}`}, `trade ${other}`), "."),
      passages.filter(([title]) => !DRAWN.includes(title)).map(([title, text]) => html("p", null, html("strong", null, `${title}: `), text))),
    entry.shap && Object.keys(entry.shap.values).length > 0 && shapSection(entry, market.features, row.driver),
    entry.what_if && bandSection(entry, market, told("What if")),
    entry.what_if?.counterfactual && counterfactualSection(entry.what_if.counterfactual, market, told("Counterfactual")),
    graph,
    ordersSection(orders, entry.symbol, entry),
    card("model", "Record", {}, told("Model") && html("p", null, `Model ${told("Model")}`), !graph && note(told("Edges")),
      folded("json", "Every stored figure, as JSON", () => html("pre", null, JSON.stringify(entry, null, 2)))),
  ];
  const [low, high] = entry.what_if?.close_band ?? [];
  const band = entry.what_if && {from: market.times[decidingCandle(market, Date.parse(entry.decided_at))], low, high};
  return {title: `Trade ${entry.id}`, content, band};
}

async function untradedExplanation(market, place, row, several) {
  const model = market.models[row.model];
  const command = `whybt explain RUN --at ${row.at}${several ? ` --symbol ${market.symbol}` : ""}`;
  const content = [
    html("section.card.story", {"data-card": "story"}, html("p.why", null, row.why),
      html("p", null, `Decided at ${moment(row.at)} UTC, on a close of ${amount(row.price)} ${assets(market.symbol).quote}.`),
      model && note(["Only trades are stored with SHAP values and a what-if band. For this decision's, run ", html("code", null, command)])),
    await causalSection(market, place, row.model),
    row.orders.length > 0 && ordersSection(row.orders, market.symbol),
    model && card("model", "Record", {}, html("p", null, `Model ${model.text}`)),
  ];
  return {title: row.orders.length ? "Not filled" : "No trade", content};
}
