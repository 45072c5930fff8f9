// The frame, and the address: what follows its # says which view, symbol and trade are shown.

const VIEWS = {overview: ["Overview", overviewView], trades: ["Trades", tradesView], time: ["Through time", driversView], run: ["Run", recordView]};
const main = document.getElementById("view");
let run, shown, latestRoute;

const address = fields => `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null))}`.replace(/%3A/g, ":").replace(/%2F/g, "/");
const symbolOf = (of, place) => (of.symbols.length > 1 ? of.symbols[place]?.symbol : null);

// Steps through a log replace the address, so that Back leaves the log.
function go(to, replace = false) {
  if (replace) location.replace(to);
  else location.hash = to;
}

function route() {
  const query = new URLSearchParams(location.hash.slice(1));
  const view = query.has("trade") || query.has("at") ? "trades" : Object.hasOwn(VIEWS, query.get("view")) ? query.get("view") : "overview";
  const place = run.symbols.findIndex(each => (query.has("trade") ? each.trades.includes(+query.get("trade")) : each.symbol === query.get("symbol")));
  return {query, view, place: place >= 0 ? place : view === "overview" && run.symbols.length > 1 ? "all" : 0};
}

function drawTop({view, place}) {
  const options = [view === "overview" && html("option", {value: "all"}, "All symbols"), run.symbols.map((each, at) => html("option", {value: at}, each.symbol))];
  const picker = html("select", {id: "symbol", "aria-label": "Symbol", onchange: () => go(address({view, symbol: symbolOf(run, picker.value)}))}, options);
  picker.value = place;
  put(document.getElementById("top"), html("span.brand", null, "why", html("b", null, "bt")),
    html("nav", {"aria-label": "Views"}, Object.entries(VIEWS).map(([name, [title]]) =>
      html("a", {id: `view-${name}`, href: address({view: name, symbol: symbolOf(run, place)}), "aria-current": name === view ? "page" : null}, title))),
    html("span.name", null, run.name), run.symbols.length > 1 ? picker : html("span.chip", null, `${run.symbols[0].symbol} · ${run.symbols[0].timeframe}`),
    html("span.chip", null, MODES[run.mode]), LIVE && html("span.chip.live"));
}

// Gives the focus to the element that has taken the place of `lost`, unless the reader has put it elsewhere.
function refocus(lost) {
  const heir = document.activeElement === document.body && lost.id && document.getElementById(lost.id);
  if (heir) heir.focus({preventScroll: true});
  if (heir && lost.selectionStart != null) heir.setSelectionRange(lost.selectionStart, lost.selectionEnd);
}

async function render(refreshing = false) {
  const asked = (latestRoute = route()), key = `${asked.view} ${asked.place}`;
  main.setAttribute("aria-busy", true);
  if (refreshing || shown?.key !== key) {
    const view = await VIEWS[asked.view][1](run, asked.place);
    if (asked !== latestRoute) return;
    const focused = document.activeElement, scrolled = [main, document.getElementById("explanation")].map(each => refreshing && each?.scrollTop);
    hideTip();
    drawTop(asked);
    put(main, (shown = Object.assign(view, {key}))).scrollTop = scrolled[0] || 0;
    refocus(focused);
    await shown.show?.(asked.query, refreshing);
    refocus(focused);
    document.getElementById("explanation")?.scrollTo(0, scrolled[1] || 0);
  } else {
    await shown.show?.(asked.query, false);
  }
  if (asked === latestRoute) main.setAttribute("aria-busy", false);
}

// A live page hears of the ledger's `head` and the run's `status`. The status can change while the ledger does not.
async function load(pulse, afterFault) {
  const state = status => JSON.stringify({...status, heartbeat: null}), grown = !run || afterFault || pulse.head !== run.head;
  if (!grown && state(pulse.status) === state(run.status)) return;
  if (grown) unpacked.clear();
  run = {...await part("run"), ...(pulse && {status: pulse.status})};
  if (run.robustness) VIEWS.robustness = ["Robustness", robustnessView];
  showNotices(run);
  await render(Boolean(shown));
}

function report(error) {
  showNotices(run, error.message);
  throw error;
}

addEventListener("hashchange", () => run && render().catch(report));
addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const action = shown?.keys?.[event.key], tab = document.querySelectorAll("#top nav a")[event.key - 1];
  if (action || tab) event.preventDefault();
  if (action) action();
  else tab?.click();
});
if (LIVE) follow(load, error => showNotices(run, error.message));
else load().catch(report);
