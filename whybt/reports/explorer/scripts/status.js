// A paper run's state. A live page asks for it every few seconds.

const decisionText = ({action, reason}) => `${capital(action)}: ${words(reason)}`;

function statusCard(whole, symbol) {
  const status = whole.symbols?.[symbol] ?? whole, {base, quote} = assets(status.symbol), {last_decision: last, open_order: order} = status;
  const about = [whole.venue && `On the ${whole.venue} venue`, !LIVE && "As it was when this report was written"].filter(Boolean).join(" · ");
  return card("status", `${MODES[whole.mode]} run: ${whole.state}`, {about}, html("div.tiles.plain.row", null,
    tile(`Value, ${quote}`, money(status.value), "At the last close"),
    tile(`Profit, ${quote}`, signedMoney(status.profit, status.value), `${change(status.return)} in ${counted(status.trades, "trade")}`, tone(status.profit)),
    !status.symbols && [
      tile(`Position, ${base}`, amount(status.position), `Cash ${money(status.cash, status.value)} ${quote}`),
      tile("Last decision", last ? decisionText(last) : "None yet", last && `${moment(last.decided_at)} UTC`),
      status.next_decision && tile("Next decision, UTC", moment(status.next_decision), order && `Order ${order.id} to ${order.side} is open`)]),
  status.symbols && table(["Symbol", `Value, ${quote}`, "Position", "Last decision", "Next decision, UTC"],
    Object.values(status.symbols).map(each => [each.symbol, money(each.value), `${amount(each.position)} ${assets(each.symbol).base}`,
      each.last_decision ? `${decisionText(each.last_decision)}, ${moment(each.last_decision.decided_at)}` : "None yet",
      each.next_decision && moment(each.next_decision)]), "<"));
}

function showNotices(run, fault) {
  const notices = [run?.synthetic && html("p.synthetic", null, run.synthetic),
    [fault, ...(run?.status?.problems ?? [])].filter(Boolean).map(text => html("p.problem", {role: "alert"}, text))];
  const holder = document.getElementById("notices"), next = html("div", null, notices);
  // An alert that is put in again is read out again.
  if (holder.textContent !== next.textContent) put(holder, [...next.children]);
}

// Gives each answer of the server to `heard`, with whether a fault came before it.
function follow(heard, failed) {
  const root = document.documentElement;

  async function ask() {
    try {
      await heard(await requested("pulse"), root.dataset.live === "lost");
      root.dataset.live = "on";
    } catch (error) {
      root.dataset.live = "lost";
      failed(error);
    }
    setTimeout(ask, 2000);
  }

  ask();
}
