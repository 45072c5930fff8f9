// A model's causal graph. Edges into the target run to the right, and those among features arch on the left.

const TARGET = "target", NODE_HEIGHT = 20;

// A long name keeps its lag.
function edgeName(name, length) {
  const lag = /@\d+$/.exec(name)?.[0] ?? "";
  return shortened(name.slice(0, name.length - lag.length), length - lag.length) + lag;
}

const keptRow = stability => (stability == null ? [] : [["Kept in refits", percent(stability, 0)]]);

function graphSection(model, whole) {
  const {needed} = model, stability = new Map(Object.entries(model.stability));
  const among = (whole?.edges ?? []).filter(edge => edge.target !== TARGET), into = new Map(Object.entries(model.edges));
  const size = name => Math.abs(into.get(name) ?? 0);
  const nodes = [...new Set([...needed, ...into.keys(), ...among.flatMap(edge => [edge.source, edge.target])])]
    .sort((one, other) => size(other) - size(one));
  const height = Math.max(nodes.length, 2) * NODE_HEIGHT + 8, y = name => 4 + (nodes.indexOf(name) + 0.5) * NODE_HEIGHT;
  const [largest, largestAmong] = [nodes.map(size), among.map(edge => Math.abs(edge.weight))].map(each => extent(each)[1] || 1);

  const picture = drawing(`${counted(into.size, "edge")} into the target, and ${among.length} among features`, height, width => {
    const left = among.length ? Math.min(0.26 * width, 130) : 0, right = left + (stability.size ? 200 : 160), end = width - 62, middle = height / 2;
    const arcs = among.map(({source, target, weight}) => {
      const reach = left - 14 - (Math.abs(y(source) - y(target)) / height) * (left - 14) * 1.3;
      const strength = 0.07 + 0.6 * Math.abs(weight) / largestAmong;
      return svg(`path.arc.${tone(weight)}`, {"stroke-opacity": strength, "stroke-width": 0.6 + 1.6 * Math.sqrt(Math.abs(weight) / largestAmong),
        d: `M${left} ${y(source) + 5}C${reach} ${y(source) + 5} ${reach} ${y(target) - 2} ${left - 5} ${y(target) - 2}`});
    });
    const heads = [...new Set(among.map(edge => edge.target))].map(name => `M${left} ${y(name) - 2}l-6 -3v6Z`).join("");
    const spotlight = name => arcs.forEach((arc, at) =>
      arc.setAttribute("data-lit", name == null ? "" : among[at].source === name || among[at].target === name));

    function node(name) {
      const weight = into.get(name), isNeeded = needed.includes(name);
      const rows = [["Into the target", weight == null ? "no edge" : weightText(weight)], ...keptRow(stability.get(name)),
        ...among.filter(edge => edge.target === name).map(edge => [`From ${edge.source}`, weightText(edge.weight)]),
        ...among.filter(edge => edge.source === name).map(edge => [`To ${edge.target}`, weightText(edge.weight)])];
      const lit = event => { spotlight(name); showTip(event, name, rows); }, unlit = () => { spotlight(); hideTip(); };
      const focused = ({target}) => lit({clientX: target.getBoundingClientRect().left + 160, clientY: target.getBoundingClientRect().top});
      const bend = (right + 44 + end) / 2, start = isNeeded ? right + 44 : right;
      return svg(`g.node.${isNeeded ? "needed" : ""}.${weight == null ? "apart" : ""}`, {"data-node": name},
        (weight != null || isNeeded) && svg(`path.edge.${tone(weight) || "missing"}`, {
          d: `M${start} ${y(name)}H${right + 44}C${bend} ${y(name)} ${bend} ${middle} ${end - 7} ${middle}`,
          "stroke-width": 0.8 + 3.6 * Math.sqrt(size(name) / largest)}),
        svg("g", {tabindex: 0, "aria-label": `${name}. ${rows.map(row => row.join(" ")).join(", ")}`,
          onpointermove: lit, onpointerleave: unlit, onfocus: focused, onblur: unlit},
        box(left, y(name) - 8.5, start, y(name) + 8.5, "pill", {rx: 4}),
        label(left + 7, y(name), edgeName(name, 16), "start", "name"),
        stability.has(name) && label(right - 6, y(name), percent(stability.get(name), 0), "end", "kept"),
        label(left + 154, y(name), weight == null ? (isNeeded ? "no edge" : "") : weightText(weight), "end", `weight.${tone(weight)}`),
        isNeeded && label(right + 20, y(name), "FILTER", "middle", "badge")));
    }

    return [arcs, svg("path.heads", {d: heads}), nodes.map(node), into.size > 0 && svg("path.head", {d: `M${end} ${middle}l-9 -6v12Z`}),
      box(end, middle - 14, width - 1, middle + 14, "goal", {rx: 5}), label(end + 30, middle, "Target", "middle", "goal")];
  });

  const tools = legend([["positive", "Positive"], ["negative", "Negative"]]);
  const left = whole ? whole.note : "This file holds them for only some of its many models. whybt graph and whybt serve show any.";
  return card("graph", "Causal graph", {about: `The model that decides from ${moment(model.from)}`, tools},
    model.filter && html("p", null, model.filter), picture,
    left && note(`Edges among features are left out. ${left}`),
    among.length > 0 && note("The arcs are edges among features. Point at a feature to see its own."),
    stability.size > 0 && note("A percentage is the share of block-bootstrap refits that kept the edge with its sign."),
    nodes.some(name => /@\d+$/.test(name)) && note("@1 is the candle before the deciding one, which is @0."),
    note("A weight is the change in log-odds for one standard deviation of its source; for a network, its mean size. An edge is weak evidence of a cause."));
}
