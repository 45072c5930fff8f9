// A decision's SHAP values as waterfalls: by group from the base value to the score, and then by feature.

const MOST_STEPS = 12;

// The largest first, with the smallest as one step. Steps of no size are left out.
function largestSteps(values, noun) {
  const steps = Object.entries(values).filter(([, value]) => value).map(([name, value]) => ({name, value}))
    .sort((one, other) => Math.abs(other.value) - Math.abs(one.value));
  if (steps.length <= MOST_STEPS + 1) return steps;
  const rest = steps.splice(MOST_STEPS);
  return [...steps, {name: `${rest.length} other ${noun}`, value: rest.reduce((sum, step) => sum + step.value, 0), rest: true}];
}

// `start` and `end` are levels with a name. `nameOf(step)` gives the content of a step's first cell.
function waterfall(kind, start, steps, end, unit, nameOf, thresholds = []) {
  let level = start?.value ?? 0;
  const spans = steps.map(step => [level, (level += step.value)]);
  const x = scale(padded(extent([start?.value ?? 0, end.value], spans.flat(), thresholds), 0.04), [0, 100]);
  const at = value => ({left: `${x(value)}%`});
  const row = (classes, name, value, content, shape) => html(`div.step.${classes}`, {role: "row", "data-name": name},
    html("div.name", {role: "rowheader"}, content),
    html("div.track", {"aria-hidden": true}, (thresholds.length ? thresholds : [0]).map(each => html("i.threshold", {style: at(each)})), shape),
    html("div.number", {role: "cell"}, scoreText(value, unit)));
  const total = ({name, value, detail}) => row("total", name, value, [name, html("small", null, detail)], html("i.level", {style: at(value)}));
  return html(`div.waterfall.${kind}`, {role: "table"},
    start && total(start),
    steps.map((step, place) => row(step.open ? "current" : "", step.name, step.value, nameOf(step), html(`i.bar.${tone(step.value)}`,
      {style: {...at(Math.min(...spans[place])), width: `${Math.abs(x(spans[place][1]) - x(spans[place][0]))}%`}}))),
    total(end));
}

function shapSection({id, shap, model, score, symbol}, features, driver) {
  const {unit} = model, {entry: up, exit: down} = model.thresholds, content = html("div");
  const {base, quote} = assets(symbol), units = {base: ` ${base}`, quote: ` ${quote}`, index: ""};
  const limit = value => (value ? scoreText(value, unit) : "0");
  const end = {name: "Score", value: score, detail: `up above ${limit(up)}${up === down ? "" : `, down at ${limit(down)} or less`}`};
  const start = {name: "Base value", value: shap.base_value, detail: "a typical candle"};

  // A model of whole series has no one input for a feature.
  function inputOf({name, rest}) {
    if (rest) return name;
    const [input, typical] = [shap.inputs[name], shap.typical[name]], about = features[name];
    const value = input == null ? "missing" : amount(input, 4) + units[about.unit];
    return [html("span", {title: about.description}, name),
      !model.window && html("small", null, value, typical != null && ` (${amount(typical, 4)})`)];
  }

  function draw(wanted) {
    const groups = largestSteps(shap.groups, "groups"), open = groups.find(step => step.name === wanted) ?? groups[0];
    if (open) open.open = true;
    const opener = (step) => (step.rest ? step.name : html("button", {id: `group-${groups.indexOf(step)}`, "aria-pressed": step === open, onclick() {
      chosen.group = {id, name: step.name};
      draw(step.name);
      content.querySelector("button[aria-pressed=true]").focus();
    }}, step.name));
    const members = Object.entries(shap.values).filter(([name]) => features[name].group === open?.name);
    put(content, waterfall("groups", start, groups, end, unit, opener, [...new Set([up, down])]),
      open && [html("h3", null, `${open.name}, by feature`, html("small", null,
        model.window ? `each series over the last ${model.window} candles` : "value (typical value), on a scale of its own")),
      waterfall("features", null, largestSteps(Object.fromEntries(members), "features"), {name: "Sum", value: open.value}, unit, inputOf)]);
  }

  draw(chosen.group?.id === id ? chosen.group.name : driver);
  return card("shap", "What moved the score", {about: `SHAP values in ${unitText(unit)}; ${shap.method}. Choose a group for its features.`}, content);
}
