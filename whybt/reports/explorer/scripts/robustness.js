// The robustness study, which a report has only if it was asked for.

async function robustnessView() {
  const {heading, sections} = await part("robustness");
  const block = each => (typeof each === "string" ? html("p", null, each) : table(each.header, each.rows, each.numeric.map(is => (is ? ">" : "<"))));
  return html("div.page.narrow", null,
    html("div.lead", null, html("h1", null, "Is it real?"), html("p.about", null, `A backtest of this run's candles and settings. ${heading}`)),
    sections.map(({title, blocks}) => card(title.toLowerCase(), title, {}, blocks.map(block))));
}
