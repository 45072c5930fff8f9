// A decision's orders and their fills.

function ordersSection(orders, symbol, entry) {
  const {base, quote} = assets(symbol);
  const size = order => (order.quantity != null ? `${amount(order.quantity)} ${base}`
    : order.spend != null ? `for ${money(order.spend)} ${quote}` : order.side === "buy" ? "with all the cash" : "the whole position");
  const sentence = order => `${order.kind} ${order.side}, ${size(order)}${order.price == null ? "" : ` at ${amount(order.price)}`}`
    + `${order.parent_id == null ? "" : `, an exit of order ${order.parent_id}`}`;
  const fillRow = fill => [fill.id === entry?.id ? `${fill.id}` : html("a", {href: `#trade=${fill.id}`}, `${fill.id}`), moment(fill.filled_at),
    amount(fill.price), amount(fill.quantity), `${amount(fill.fee, 3)} ${fill.fee_currency}`];
  // What is left of a balance may be far too small to read.
  const balance = (value, like) => (Math.abs(value) < 1e-9 * like ? "0" : amount(value));
  return card("orders", orders.length > 1 ? "Orders and fills" : "Order and fills", {},
    orders.map(order => html("div.order", {"data-order": order.id},
      html("p", null, html("strong", null, `Order ${order.id}: `), sentence(order), html("span.chip", null, words(order.outcome))),
      order.client_id && note(`Client id ${order.client_id}`),
      order.fills.length > 0 && table(["Trade", "Filled (UTC)", `Price, ${quote}`, `Quantity, ${base}`, "Fee"], order.fills.map(fillRow), "<<"))),
    entry && facts([["Value before the fee", `${money(entry.value)} ${quote}`],
      entry.other_fees > 0 && ["Fees in other assets", `${amount(entry.other_fees, 3)} ${quote}`],
      ["Cash after", `${balance(entry.cash_after, entry.value)} ${quote}`],
      ["Position after", `${balance(entry.position_after, entry.quantity)} ${base}`],
      ["Account at the decision", `${money(entry.account_value)} ${quote}`]]));
}
