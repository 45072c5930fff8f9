// The SHAP series, and the beeswarm of the model of any date that is chosen in it.

const LEVELS = {group: "Group", feature: "Feature", subcategory: "Subcategory", category: "Category"};
const SHADES = 7;

async function unpackedStudy({document: packed, points}) {
  const study = await inflated(fromBase64(packed)).json();
  return {...study, points: new Int8Array(await inflated(fromBase64(points)).arrayBuffer())};
}

function seriesCards(study, place, unit, sampled) {
  const {swarms} = study, starts = swarms.map(swarm => swarm.times[0]), keys = html("div"), swarmBody = html("div"), caption = html("p.about");
  const about = html("p.about");
  const whole = extent(summed(study.series.decisions.score.group.steps), starts), key = `model ${place}`;
  const window = timeWindow(`series ${place}`, whole[1] > whole[0] ? whole : [whole[0] - HOUR, whole[0] + HOUR], (whole[1] - whole[0]) / 50);
  const classes = study.outputs.length > 1, model = () => Math.min(chosen[key] ?? Infinity, swarms.length - 1);
  const tick = () => scoreTick(chosen.output === "score" ? unit : null);
  let times, lines;

  const chart = timeChart("series", "The mean size of SHAP values through time", window, {
    plan(x) {
      const points = lines.map(line => visiblePoints(times, line.values, x));
      return {values: [0, 1.05 * pointValues(points)[1] || 1], format: tick(), shapes: y => [
        box(x(starts[model()]), 0, x(starts[model() + 1] ?? whole[1]), y.from, "chosen"),
        points.map((each, at) => svg(`path.line.series.c${at}`, {d: `${linePath(each, x, y)}h0`}))]};
    },
    describe(time) {
      const at = nearest(times, time);
      return [moment(times[at]), lines.map(line => [line.name, line.values[at]]).sort((one, other) => other[1] - one[1])
        .map(([name, value]) => [name, amount(value, 3)])];
    },
    clicked: time => choose(Math.max(below(starts, time) - 1, 0)),
  });

  function choose(at) {
    chosen[key] = clamp(at, 0, swarms.length - 1);
    draw();
  }

  function draw() {
    const series = study.series[chosen.basis][chosen.output][chosen.seriesLevel], swarm = swarms[model()];
    [times, lines] = [summed(series.steps), series.lines];
    put(about, chosen.basis === "training" ? `Mean size in ${unitText(unit)} on each model's own training rows.`
      : `Rolling mean size in ${unitText(unit)}, over one training span.`,
      " Click a date to shade its model and see the beeswarm.");
    put(keys, legend(lines.map((line, at) => [`c${at}`, line.name])));
    put(caption, `The model of ${day(swarm.times[0])}, on its training rows of ${day(swarm.times[1])} to ${day(swarm.times[2])}`);
    put(swarmBody, beeswarm(study, swarm, chosen.output, chosen.output === "score" ? unitText(unit) : `margin of ${chosen.output}`, tick()));
    chart.redraw();
  }

  const bases = {decisions: "Decisions", ...(study.series.training ? {training: "Training rows"} : {})};
  const pickers = [choice("seriesLevel", "Summed by", LEVELS, draw), choice("basis", "Of which rows", bases, draw),
    choice("output", "Output", Object.fromEntries(study.outputs.map(name => [name, capital(name)])), draw)];
  const stepper = html("div.choice", null,
    html("button", {id: "earlier-model", "aria-label": "Earlier model", onclick: () => choose(model() - 1)}, "‹"),
    html("button", {id: "later-model", "aria-label": "Later model", onclick: () => choose(model() + 1)}, "›"));
  draw();
  return html("div.columns.wider", null,
    card("series", "SHAP series", {about, tools: zoomButtons(window)},
      html("div.tools.left", null, pickers[0], study.series.training && pickers[1], classes && pickers[2]), chart, keys, sampled && note(sampled)),
    card("beeswarm", "Beeswarm", {about: caption, tools: stepper}, swarmBody,
      html("div.ramp.inputs", null, "Feature's value: low", html("i"), "high"),
      note(`A dot is a training row, and not a trade.${study.every_model ? "" : " Only some of the models have a beeswarm."}`)));
}

function beeswarm(study, swarm, output, unit, format) {
  const {features, step, start} = swarm.outputs[output], rows = summed(swarm.rows), rowHeight = Math.min(280 / features.length, 70);
  if (!features.length) return note("No feature moved this model's score.");
  const values = features.map((_, at) => Array.from(study.points.subarray(start + at * rows.length, start + (at + 1) * rows.length), each => each * step));
  const bottom = features.length * rowHeight + 4;

  return drawing("The SHAP values of the leading features on training rows", bottom + 36, width => {
    const x = scale(padded(extent([0], ...values), 0.04), [142, width - 8]), dots = Array(SHADES + 1).fill("");
    features.forEach((feature, place) => {
      const inputs = rows.map(row => study.features[feature].inputs[row]), ranked = inputs.filter(each => each != null).sort((one, other) => one - other);
      const piles = new Map(), heights = values[place].map(value => {
        const slot = Math.round(x(value) / 3);
        return piles.set(slot, (piles.get(slot) ?? 0) + 1).get(slot);
      });
      const spread = Math.min((rowHeight - 8) / Math.max(...heights), 3);
      values[place].forEach((value, at) => {
        const shade = inputs[at] == null ? SHADES : Math.floor((SHADES * below(ranked, inputs[at])) / ranked.length);
        const offset = (heights[at] % 2 ? -1 : 1) * Math.floor(heights[at] / 2) * spread;
        dots[shade] += `M${x(value).toFixed(1)} ${((place + 0.5) * rowHeight + offset).toFixed(1)}h0`;
      });
    });
    return [ticks(x, width / 90).map(tick => [rule(x(tick[0]), 0, x(tick[0]), bottom, tick[0] ? "grid" : "axis"), label(x(tick[0]), bottom + 10, format(...tick), "middle")]),
      label((x.from + x.to) / 2, bottom + 27, `SHAP value, ${unit}`, "middle"),
      features.map((feature, place) => svg("g", withTip(study.features[feature].name, [["Is", study.features[feature].about]]),
        label(134, (place + 0.5) * rowHeight, shortened(study.features[feature].name, 21), "end", "name"))),
      dots.map((d, shade) => svg(`path.dots.shade${shade}`, {d, "stroke-width": rows.length > 50 ? 3.6 : 6}))];
  });
}
