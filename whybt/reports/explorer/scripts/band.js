// The what-if band, drawn on the deciding candle.

const CANDLES_SHOWN = 14;

// Labels at the right of a drawing, moved apart where they would overlap.
function levelLabels(levels, from, x, y) {
  const sorted = levels.toSorted((one, other) => other.value - one.value), gap = 14;
  let last = y.to - gap + 4;
  const places = sorted.map(level => (last = Math.max(y(level.value), last + gap)));
  last = y.from + gap;
  for (let at = places.length - 1; at >= 0; at--) places[at] = last = Math.min(places[at], last - gap);
  return sorted.map(({value, text, kind}, at) => [
    svg(`path.level.${kind}`, {d: polyline([[from, y(value)], [x.to + 2, y(value)], [x.to + 10, places[at]]])}),
    label(x.to + 13, places[at], text, "start", kind)]);
}

function bandSection(entry, market, text) {
  const {close, close_band: [low, high], same_again: again, rule_level: ruled} = entry.what_if;
  const last = decidingCandle(market, Date.parse(entry.decided_at)), bars = merged(market, Math.max(last + 1 - CANDLES_SHOWN, 0), last + 1);
  const edge = (value, name) => value != null && {value, kind: "edge", text: `${name} ${amount(value)} (${change(value / close - 1)})`};
  const levels = [{value: close, kind: "close", text: `Close ${amount(close)}`}, edge(low, "Flips below"), edge(high, "Flips above"),
    ruled?.close != null && {value: ruled.close, kind: "stop", text: `${capital(words(entry.reason))} ${amount(ruled.close)}`}].filter(Boolean);
  const picture = drawing(text, 180, width => {
    const x = scale([bars[0].from, bars.at(-1).to + market.timeframe], [58, width - 186]);
    const y = scale(padded(extent(barValues(bars), levels.map(level => level.value)), 0.12), [158, 4]);
    const from = x(bars.at(-1).from), span = (bottom, top, kind) =>
      box(from, y(clamp(bottom ?? y.low, y.low, y.high)), x.to, y(clamp(top ?? y.high, y.low, y.high)), kind);
    // Past a place where the signal comes back, nothing is known.
    return [valueAxis(x, y), timeAxis(x, y), span(low, high, "band"),
      low != null && span(again[0], low, "flipped"), high != null && span(high, again[1], "flipped"),
      candleShapes(bars.slice(0, -1), x, y, "faint"), levelLabels(levels, from, x, y), candleShapes(bars.slice(-1), x, y, "deciding")];
  });
  const tools = legend([["band", "Same signal"], (low ?? high) != null && ["flipped", "Other signal"]]);
  return card("what-if", "What if it had closed elsewhere", {about: `The deciding candle is the last. In ${assets(entry.symbol).quote}.`, tools},
    picture, html("p", null, text));
}
