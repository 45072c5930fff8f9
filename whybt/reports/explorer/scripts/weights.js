// The weights of the edges into the target, month by month.

function weightsCard({months, needed, filtered, choices: [header, ...choices]}) {
  const edges = months.map(month => new Map(Object.entries(month.edges)));
  const total = name => edges.reduce((sum, each) => sum + Math.abs(each.get(name) ?? 0), 0);
  const names = [...new Set([...needed, ...edges.flatMap(each => [...each.keys()])])].map(name => [name, total(name)])
    .sort((one, other) => needed.includes(other[0]) - needed.includes(one[0]) || other[1] - one[1]).map(([name]) => name);
  const largest = extent(edges.flatMap(each => [...each.values()].map(Math.abs)))[1];
  const rowHeight = 17, top = filtered ? rowHeight + 6 : 0, bottom = top + names.length * rowHeight;
  const starts = months.map(({month}) => Date.parse(`${month}-01`));
  const ends = starts.map(start => new Date(start).setUTCMonth(new Date(start).getUTCMonth() + 1));

  const picture = drawing("Edge weights by month", bottom + 24, width => {
    const x = scale([starts[0], ends.at(-1)], [130, Math.min(width - 4, 130 + 90 * months.length)]);
    const gap = (x.to - x.from) / months.length > 6 ? 1 : 0, wide = (x.to - x.from) / months.length > 46;
    const cell = (at, y, kind, settings) => box(x(starts[at]), y, x(ends[at]) - gap, y + rowHeight - 1, kind, settings);
    const row = (name, place) => {
      const y = top + place * rowHeight;
      return [label(122, y + rowHeight / 2, edgeName(name, 18), "end", needed.includes(name) ? "strong" : "name"),
        box(x.from, y, x.to - gap, y + rowHeight - 1, "blank"),
        edges.map((each, at) => {
          const weight = each.get(name), share = 0.12 + 0.88 * Math.sqrt(Math.abs(weight) / largest);
          return weight != null && [cell(at, y, "weight", {style: {fill: heat(weight, share)}, ...withTip(name, [[months[at].month, weightText(weight)], ...keptRow(months[at].stability[name])])}),
            wide && label(x((starts[at] + ends[at]) / 2), y + rowHeight / 2, weightText(weight), "middle", share > 0.7 ? "light" : "name")];
        }),
        months.map(({chosen}, at) => chosen === name && cell(at, y, "in-force", {style: {fill: "none", stroke: "black"}}))];
    };
    const axis = wide ? months.map(({month}, at) => label(x((starts[at] + ends[at]) / 2), bottom + 14, month, "middle")) : timeAxis(x, {from: bottom + 2});
    return [filtered && [label(122, rowHeight / 2, "Filter open", "end", "strong"),
      months.map((month, at) => cell(at, 0, month.open ? "filter" : "blank", withTip(month.month, [["Filter", month.open ? "open" : "closed"], ...(choices.length ? [["Edge in force", month.chosen ?? "none"]] : [])])))],
    names.map(row), axis];
  });

  const tools = html("div.ramp", null, weightText(-largest), html("i"), weightText(largest));
  const about = "Log-odds for one standard deviation of the source, in each month's first model. A grey cell has no edge.";
  return card("weights", "Edges into the target, by month", {about, tools}, picture,
    choices.length > 0 && [note("An outline marks the edge that the filter needed. It was chosen on earlier months' trials, which flatter it. With none, nothing was filtered."),
      table(header, choices, "<<")],
    folded("weights-table", "As a table", () => table(["Month", ...names],
      months.map(({month}, at) => [month, ...names.map(name => (edges[at].has(name) ? weightText(edges[at].get(name)) : ""))]), "<")));
}
