// The view through time: edges, the SHAP series, importance, and winners against losers.

const MOST_BARS = 12;

async function driversView(run, place) {
  const found = await part(`drivers/${place}`, async content => ({...content, study: content.study && await unpackedStudy(content.study)}));
  const important = Object.keys(found.importance.feature).length > 0;
  return html("div.page", null,
    html("div.lead", null, html("h1", null, "What the models leaned on"),
      html("p.about", null, "SHAP values and edges say what a model used. They do not say what moves the market.")),
    found.study ? seriesCards(found.study, place, found.unit, found.note)
      : card("series", "The SHAP series and the beeswarms are left out", {}, caution(found.note)),
    found.months.length > 0 && weightsCard(found),
    important && html("div.columns.even", null, importanceCard(found), outcomesCard(found)));
}

// A card whose body is drawn again for each level at which SHAP values can be summed.
function levelCard(name, title, about, levels, content) {
  const body = html("div"), draw = () => put(body, content(chosen[name])), tools = choice(name, "Summed by", levels, draw);
  draw();
  return card(name, title, {about, tools}, body);
}

function shareBars(sizesByName) {
  const sizes = Object.entries(sizesByName).sort((one, other) => other[1] - one[1]);
  const total = sizes.reduce((sum, [, size]) => sum + size, 0) || 1;
  return [html("div.waterfall.shares", {role: "table"}, sizes.slice(0, MOST_BARS).map(([name, size]) =>
    html("div.step", {role: "row", "data-name": name}, html("div.name", {role: "rowheader"}, name),
      html("div.track", null, html("i.bar.share", {style: {width: `${(100 * size) / (sizes[0][1] || 1)}%`}})),
      html("div.number", {role: "cell"}, percent(size / total, 1))))),
  sizes.length > MOST_BARS && note(`The largest ${MOST_BARS} of ${sizes.length}.`)];
}

function importanceCard({importance, study}) {
  const about = `Share of the mean SHAP size, in ${study ? "the run's decisions" : "traded decisions only"}`;
  const {category, ...finer} = LEVELS;
  return levelCard("importance", "Importance", about, finer, level => [
    html("h3", null, `By ${level}`), shareBars(importance[level]), html("h3", null, "By category"), shareBars(importance.category),
    note("Values are summed before their size is taken. Price levels get large values that cancel: groups keep them together, and categories split them.")]);
}

function outcomesCard({outcomes: {won, lost, levels}, unit}) {
  const title = "Winners against losers", about = `Mean SHAP value at the buy${unit ? `, in ${unitText(unit)}` : ""}. After fees, ${counted(won, "round trip")} won and ${count(lost)} lost.`;
  if (!won || !lost) return card("outcomes", title, {about}, note("There is nothing to compare without one of each."));
  return levelCard("outcomes", title, about, {group: LEVELS.group, feature: LEVELS.feature}, level => {
    const gap = row => row.won - row.lost, rows = levels[level].toSorted((one, other) => Math.abs(gap(other)) - Math.abs(gap(one))).slice(0, MOST_BARS);
    const x = scale(padded(extent([0], rows.flatMap(row => [row.won, row.lost])), 0.03), [0, 100]);
    const bar = (value, kind) => html(`i.bar.${kind}`, {style: {left: `${x(Math.min(value, 0))}%`, width: `${Math.abs(x(value) - x(0))}%`}});
    const clear = levels[level].filter(row => row.error != null && Math.abs(gap(row)) > 2 * row.error).length;
    return [table(["", legend([["won", "Won"], ["lost", "Lost"]]), "Won", "Lost", "Difference", "Std. error"], rows.map(row => [row.name,
      html("div.track.pair", null, html("i.threshold", {style: {left: `${x(0)}%`}}), bar(row.won, "won"), bar(row.lost, "lost")),
      ...[row.won, row.lost, gap(row)].map(value => scoreText(value, unit)), row.error == null ? "n/a" : scoreText(row.error, unit).replace("+", "")]), "<<"),
    caution(rows[0]?.error == null ? "These are too few round trips to tell a difference from chance."
      : `${clear} of ${levels[level].length} differences exceed two standard errors; chance alone gives about one in twenty. `
      + "The errors take round trips as independent, and the split is made in hindsight.")];
  });
}
