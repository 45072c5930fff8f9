// The log of trades, or of signals that were not traded. Only the rows in view are in the page.

const ROW_HEIGHT = 28;

function logColumns(quote) {
  const column = (key, title, text, width, kind = "") => ({key, title, text, width, kind});
  const side = column("side", "Side", row => row.side, "52px", "side");
  const signal = column("score", "Signal", row => row.signal, "minmax(84px, 0.7fr)", "number");
  return {
    trades: [
      column("id", "Trade", row => `${row.id}`, "56px", "number"),
      column("time", "Filled (UTC)", row => moment(row.time), "132px", "time"),
      side,
      column("price", `Price, ${quote}`, row => amount(row.price), "minmax(92px, 1fr)", "number"),
      column("value", `Value, ${quote}`, row => money(row.value), "minmax(92px, 1fr)", "number"),
      column("reason", "Reason", row => row.reason, "minmax(90px, 1.3fr)"),
      signal,
      column("driver", "Main driver", row => row.driver, "minmax(90px, 1.3fr)"),
      column("gain", "Round trip", row => (row.gain == null ? "" : change(row.gain)), "86px", "number"),
    ],
    untraded: [
      column("time", "Decided (UTC)", row => moment(row.time), "140px"),
      {...side, title: "Wanted", width: "80px"},
      column("price", `Close, ${quote}`, row => amount(row.price), "1fr", "number"),
      signal,
      column("reason", "Why not", row => row.reason, "2.5fr"),
    ],
  };
}

function tradeLog(market, select, listChanged) {
  const columnsOf = logColumns(assets(market.symbol).quote), tally = html("span.about", {role: "status"});
  const head = html("div.row.head", {role: "row"}), body = html("div.rows", {role: "rowgroup"});
  const grid = html("div.log", {id: "log", role: "grid", tabindex: 0, "aria-label": "Log. Up and down select a row.",
    onscroll: drawRows, onkeydown: keyPressed}, head, body);
  const search = html("input", {id: "search", type: "search", placeholder: "Search: 2024-03 sell", "aria-label": "Search the log",
    value: chosen.search, oninput: () => { chosen.search = search.value; grid.scrollTop = 0; arrange(); },
    onkeydown(event) {
      if (!["Enter", "ArrowDown", "Escape"].includes(event.key)) return;
      event.preventDefault();
      grid.focus();
      if (event.key !== "Escape" && rows.length) select(rows[0]);
    }});
  const lists = {trades: `Trades (${count(market.trades.length)})`, untraded: `Blocked or unfilled (${count(market.untraded.length)})`};
  const picker = choice("list", "Which log", lists, () => { grid.scrollTop = 0; arrange(); listChanged(); });
  let rows = [], columns, selected, drawn = [];

  function arrange() {
    const every = market[chosen.list], terms = (chosen.search ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const {key, way} = chosen[`order ${chosen.list}`] ?? {key: chosen.list === "trades" ? "id" : "time", way: 1};
    columns = columnsOf[chosen.list].filter(each => !every.length || every.some(each.text));
    // A number is found with or without its commas.
    const textOf = row => (row.text ??= columns.map(each => each.text(row)).join(" ").toLowerCase().replaceAll(",", ""));
    rows = every.filter(row => terms.every(term => textOf(row).includes(term.replaceAll(",", ""))));
    const blank = row => row[key] == null || row[key] === "";
    rows.sort((one, other) => blank(one) - blank(other) || way * ((one[key] > other[key]) - (one[key] < other[key])));
    grid.style.setProperty("--columns", columns.map(each => each.width).join(" "));
    grid.setAttribute("aria-rowcount", rows.length + 1);
    put(head, columns.map(each => html(`div.${each.kind}`,
      {role: "columnheader", "aria-sort": each.key === key ? (way > 0 ? "ascending" : "descending") : null},
      html("button", {id: `sort-${each.key}`, onclick() {
        chosen[`order ${chosen.list}`] = {key: each.key, way: each.key === key ? -way : 1};
        grid.scrollTop = 0;
        arrange();
        document.getElementById(`sort-${each.key}`).focus();
      }}, each.title))));
    put(tally, terms.length > 0 && `${count(rows.length)} of ${count(every.length)}`);
    body.style.height = `${rows.length * ROW_HEIGHT}px`;
    drawRows();
  }

  function drawRows() {
    if (grid.isConnected) chosen.logScroll = grid.scrollTop;
    const first = Math.max(Math.floor(grid.scrollTop / ROW_HEIGHT) - 4, 0), stop = first + Math.ceil(grid.clientHeight / ROW_HEIGHT) + 8;
    const wanted = [rows, selected, first, stop];
    if (wanted.every((each, at) => each === drawn[at])) return;
    drawn = wanted;
    const cell = row => ({kind, key, text}) =>
      html(`div.${kind}.${key === "side" ? row.side : key === "gain" ? tone(row.gain) : ""}`, {role: "gridcell"}, text(row));
    put(body, rows.slice(first, stop).map((row, at) => html("div.row", {role: "row", "aria-rowindex": first + at + 2,
      id: row === selected ? "selected-row" : null, "aria-selected": row === selected, "data-trade": row.id,
      style: {top: `${(first + at) * ROW_HEIGHT}px`}, onclick: () => select(row)}, columns.map(cell(row)))),
    !rows.length && note(market[chosen.list].length ? "Nothing matches the search."
      : chosen.list === "trades" ? "This run made no trades." : "No signal was blocked, and every order filled."));
    grid.setAttribute("aria-activedescendant", body.querySelector("#selected-row")?.id ?? "");
  }

  function step(by) {
    const at = rows.indexOf(selected);
    if (rows.length) select(rows[at < 0 && by < Infinity ? 0 : clamp(at + by, 0, rows.length - 1)], true);
  }

  function keyPressed(event) {
    const page = Math.floor(grid.clientHeight / ROW_HEIGHT) - 1;
    const by = {ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity}[event.key];
    if (!by) return;
    event.preventDefault();
    step(by);
  }

  function scrollToSelected() {
    const top = rows.indexOf(selected) * ROW_HEIGHT, room = grid.clientHeight - 2 * ROW_HEIGHT - 2;
    if (top >= 0) grid.scrollTop = Math.abs(grid.scrollTop - top) > 2 * room ? top - room / 2 : clamp(grid.scrollTop, top - room, top);
  }

  arrange();
  sized(grid, () => requestAnimationFrame(drawRows));
  return {
    element: html("section.card", {"data-card": "log"}, html("header", null, picker, html("div.tools", null, tally, search)), grid),
    step,
    mark(row, reveal) {
      const list = row.id ? "trades" : "untraded";
      selected = row;
      if (!reveal) grid.scrollTop = chosen.logScroll ?? 0;
      else if (chosen.list !== list) picker.querySelector(`#list-${list}`).click();
      if (reveal) scrollToSelected();
      drawRows();
    },
  };
}
