// The price chart: candles, trade markers, and shading where the filter was open.

// The candles from `first` up to `stop`, each `size` of them merged into one.
function merged(market, first, stop, size = 1) {
  const bars = [];
  for (let at = first - (first % size); at < stop; at += size) {
    const end = Math.min(at + size, market.times.length);
    const bar = {from: market.times[at], to: market.times[end - 1] + market.timeframe, open: market.open[at],
      close: market.close[end - 1], high: -Infinity, low: Infinity};
    for (let each = at; each < end; each++) {
      bar.high = Math.max(bar.high, market.high[each]);
      bar.low = Math.min(bar.low, market.low[each]);
    }
    bars.push(bar);
  }
  return bars;
}

// Rising candles are hollow and falling ones are solid, which leaves colour to the trades.
function candleShapes(bars, x, y, kind = "") {
  const paths = {rising: "", falling: ""};
  for (const bar of bars) {
    const middle = Math.round(x((bar.from + bar.to) / 2)) + 0.5, half = clamp(Math.floor((x(bar.to) - x(bar.from)) * 0.32), 1, 6);
    const [top, bottom] = [y(Math.max(bar.open, bar.close)), y(Math.min(bar.open, bar.close))].map(each => Math.round(each) + 0.5);
    paths[bar.close >= bar.open ? "rising" : "falling"] += `M${middle} ${y(bar.high).toFixed(1)}V${top}M${middle} ${bottom}`
      + `V${y(bar.low).toFixed(1)}M${middle - half} ${top}h${2 * half}V${bottom}h${-2 * half}Z`;
  }
  return Object.entries(paths).map(([side, d]) => svg(`path.candle.${side}.${kind}`, {d}));
}

const barValues = bars => extent(bars.map(bar => bar.low), bars.map(bar => bar.high));

// The last candle that had closed at a time.
const decidingCandle = (market, time) => Math.max(below(market.times, time - market.timeframe + 1) - 1, 0);

function priceChart(market, place, select) {
  const {times, timeframe} = market, {quote} = assets(market.symbol), caption = html("p.about"), keys = html("div");
  const window = timeWindow(`prices ${place}`, [times[0], times.at(-1) + 2 * timeframe], 20 * timeframe);
  const inOrder = list => list.toSorted((one, other) => one.time - other.time);
  const lists = {trades: inOrder(market.trades), untraded: inOrder(market.untraded)}, rowOf = new WeakMap();
  let selected, band;

  function marker(row, bars, x, y) {
    const bar = bars.findLast(each => each.from <= row.candle) ?? bars[0], way = row.side === "buy" ? 1 : -1;
    const tipAt = y(way > 0 ? Math.min(bar.low, row.price) : Math.max(bar.high, row.price)) + 4 * way;
    const size = row === selected ? 7 : 4.5, middle = x(row.candle + timeframe / 2);
    const shape = svg(`path.marker.${row.side}.${row.id ? "" : "untraded"}.${row === selected ? "selected" : ""}`,
      {d: `M${middle} ${tipAt}l${size} ${1.7 * size * way}h${-2 * size}Z`, "data-trade": row.id});
    rowOf.set(shape, row);
    return shape;
  }

  // Where markers would cover each other, one stands for its neighbours.
  function inView(x) {
    const taken = new Set(), every = lists[chosen.list].filter(row => row.candle + timeframe >= x.low && row.candle <= x.high);
    const shown = every.filter(row => {
      const slot = `${row.side} ${Math.floor((row.candle / (x.high - x.low)) * ((x.to - x.from) / 7))}`;
      return row === selected || (!taken.has(slot) && taken.add(slot));
    });
    return {shown: shown.toSorted((one, other) => (one === selected) - (other === selected)), hidden: every.length - shown.length};
  }

  function plan(x) {
    const first = Math.max(below(times, x.low) - 1, 0), stop = Math.max(below(times, x.high), first + 1);
    const size = Math.ceil((4 * (stop - first)) / (x.to - x.from)), bars = merged(market, first, stop, size);
    const values = barValues(bars), log = values[1] / values[0] > 4 && values[0] > 0, {shown, hidden} = inView(x);
    put(caption, `In ${quote}${log ? ", log scale" : ""}`, size > 1 && ` · ${count(size)} candles a bar`, hidden > 0 && " · zoom for all markers");
    put(keys, legend([...(chosen.list === "trades" ? [["buy", "Buy"], ["sell", "Sell"]] : [["untraded", "Not traded"]]),
      market.filter && ["open", "Filter open"], band && size === 1 && ["band", "What-if band"]]));
    return {values: padded(values, 0.1, log), log, shapes: y => [
      (market.filter ?? []).filter(([from, to]) => to > x.low && from < x.high).map(([from, to]) =>
        box(Math.max(x(from), x.from), 0, Math.min(x(to), x.to), y.from, "open")),
      selected && rule(x(selected.candle + timeframe / 2), 0, x(selected.candle + timeframe / 2), y.from, "cursor"),
      band && size === 1 && box(x(band.from), y(band.low ?? y.low), x(band.from + timeframe), y(band.high ?? y.high), "band"),
      candleShapes(bars, x, y),
      shown.map(row => marker(row, bars, x, y)),
    ]};
  }

  function describe(time, target) {
    const row = rowOf.get(target), at = Math.max(below(times, time) - 1, 0);
    if (row) {
      return [row.id ? `Trade ${row.id}: ${row.side}` : `No ${row.side}`,
        [["Time", `${moment(row.time)} UTC`], [row.id ? "Price" : "Close", `${amount(row.price)} ${quote}`], ["Reason", row.reason]]];
    }
    return [`Candle of ${moment(times[at])} UTC`, ["open", "high", "low", "close"].map(name => [capital(name), amount(market[name][at])])];
  }

  const chart = timeChart("prices", "Candles and trades", window,
    {plan, describe, wheel: true, clicked: (_, target) => rowOf.has(target) && select(rowOf.get(target))});
  return {
    element: card("prices", market.symbol, {about: caption, tools: [keys, zoomButtons(window)]}, chart),
    redraw: chart.redraw,
    // With `reveal`, the chart moves to the row unless its candles can be made out already.
    mark(row, itsBand, reveal) {
      const [from, to] = window.range, span = to - from > 400 * timeframe ? 90 * timeframe : to - from;
      [selected, band] = [row, itsBand];
      if (reveal && (span < to - from || row.candle < from || row.candle + timeframe > to)) {
        window.show(row.candle - span / 2, row.candle + span / 2);
      }
      chart.redraw();
    },
  };
}
