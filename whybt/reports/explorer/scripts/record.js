// The run's record: where it came from, its events and its settings.

const MODES = {replay: "Backtest", plugin: "Own Cerebro", paper: "Paper", rehearsal: "Rehearsal"};

function settingRows(settings, prefix = "") {
  return Object.entries(settings).flatMap(([name, value]) => (value?.constructor === Object ? settingRows(value, `${prefix}${name}.`)
    : value == null ? [] : [[prefix + name, Array.isArray(value) ? value.map(each => (each?.constructor === Object ? JSON.stringify(each) : each)).join(", ") || "none" : `${value}`]]));
}

function recordView(run, place) {
  const {symbol, timeframe, source, settings} = run.symbols[place];
  const events = run.events.toReversed().map(event => [moment(event.at), words(event.kind), [event.symbol, event.detail].filter(Boolean).join(": ")]);
  return html("div.page", null,
    html("div.lead", null, html("h1", null, "The run's record"), html("p.about", null, "All of this page is read from the run's ledger.")),
    html("div.columns.even", null,
      html("div.stack", null,
        card("origin", "Origin", {}, facts([["Run", run.name], ["Kind", MODES[run.mode]], ["Market", `${symbol}, ${timeframe}`], ["Candles from", source],
          ["Run made", `${moment(run.created)} UTC`], ["Ledger read", `${moment(run.written)} UTC, by whybt ${run.written_by}`],
          ["Libraries", Object.entries(run.versions).map(each => each.join(" ")).join(", ")], ["Head digest", html("code", null, run.head)]]),
        caution("The hash chain was sound up to this digest. Only a digest kept elsewhere exposes a rewrite of the whole chain, and only whybt verify recomputes the figures.")),
        card("events", "Events", {about: run.event_count > events.length && `The newest ${count(events.length)} of ${count(run.event_count)}`},
          events.length ? table(["Time (UTC)", "Event", "Detail"], events, "<<<") : note("There are none.")),
        card("keys", "Keyboard", {}, facts([[`1 to ${Object.keys(VIEWS).length}`, "Go to a view"], ["j, k", "Next and previous trade"], ["/", "Search the log"],
          ["↑ ↓ Home End", "Move in the log"], ["← → + − 0", "Pan, zoom and reset a chart"]]))),
      card("settings", "Settings", {about: run.mode === "plugin" ? "Those of the signal. Your own strategy and broker made the orders and the fees." : "As resolved when the run was made"},
        facts(settingRows(settings)))));
}
