// The page's building blocks. Text only ever enters the page as text nodes and attribute values.

function filled(node, settings, children) {
  for (const [name, value] of Object.entries(settings ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  return put(node, children);
}

// Children may be nested lists, and those that are null or false are left out.
function put(node, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) content.append(child);
  node.replaceChildren(content);
  return node;
}

// A tag may carry classes, as in "p.note".
function tagged(create) {
  return (tag, settings, ...children) => {
    const [name, ...classes] = tag.split(".").filter(Boolean), node = create(name);
    if (classes.length) node.classList.add(...classes);
    return filled(node, settings, children);
  };
}

const html = tagged(name => document.createElement(name));
const svg = tagged(name => document.createElementNS("http://www.w3.org/2000/svg", name));
const note = text => html("p.note", null, text);
const caution = text => html("p.caution", null, text);
const tone = value => (value > 0 ? "up" : value < 0 ? "down" : "");

// What the reader chose. It outlives a redraw, such as that of a live page.
const chosen = {};

function card(name, title, {about, tools}, ...children) {
  const heading = html("div", null, html("h2", null, title), about && html("p.about", null, about));
  return html("section.card", {"data-card": name}, html("header", null, heading, html("div.tools", null, tools)), children);
}

// `align` has < or > for each column. The first cell of a row names it.
function table(header, rows, align) {
  const cell = (tag, scope) => (content, at) =>
    html(`${at && tag === "td" ? "td" : "th"}.${align[at] === "<" ? "" : "number"}`, {scope: at && tag === "td" ? null : scope}, content);
  return html("div.scroll", null, html("table", null,
    header && html("thead", null, html("tr", null, header.map(cell("th", "col")))),
    html("tbody", null, rows.map(row => html("tr", null, row.map(cell("td", "row")))))));
}

const facts = rows => html("dl.facts", null, rows.filter(row => row?.[1]).map(([name, value]) =>
  html("div", null, html("dt", null, name), html("dd", null, value))));

const tile = (label, value, detail, kind = "") =>
  html("div.tile", {"data-tile": label}, html("span", null, label), html(`strong.${kind}`, null, value), html("small", null, detail));

// Its content is made only when it is open, which is kept as chosen[key].
function folded(key, title, content) {
  const body = html("div", null, chosen[key] ? content() : null);
  const toggle = () => { if ((chosen[key] = !chosen[key])) put(body, content()); };
  return html("details", {open: chosen[key] ? "" : null}, html("summary", {id: key, onclick: toggle}, title), body);
}

const legend = items => html("ul.legend", null, items.filter(Boolean).map(([kind, label]) =>
  html("li", null, html(`i.key.${kind}`), label)));

// One of a few `options`, kept as chosen[key]. The first is the default.
function choice(key, label, options, changed) {
  if (!Object.hasOwn(options, chosen[key])) chosen[key] = Object.keys(options)[0];
  const buttons = Object.entries(options).map(([value, text]) =>
    html("button", {id: `${key}-${value}`, "aria-pressed": value === chosen[key], onclick: event => {
      chosen[key] = value;
      for (const each of buttons) each.setAttribute("aria-pressed", each === event.currentTarget);
      changed();
    }}, text));
  return html("div.choice", {role: "group", "aria-label": label}, buttons);
}

// `draw(width, height)` is called whenever the element's size changes, and must not change that size at once.
function sized(element, draw) {
  let last;
  new ResizeObserver(() => {
    const {clientWidth: width, clientHeight: height} = element;
    if (width && `${width} ${height}` !== last) draw(width, height);
    last = `${width} ${height}`;
  }).observe(element);
  return element;
}

// A drawing of a fixed height that fills the width. `shapes(width)` gives its content.
function drawing(label, height, shapes) {
  const area = svg("svg.drawing", {role: "img", "aria-label": label, height});
  return sized(html("div", null, area), width => put(area, shapes(width)));
}

const tip = document.getElementById("tip");
const hideTip = () => { tip.hidden = true; };

function showTip({clientX: x, clientY: y}, title, rows = []) {
  put(tip, html("strong", null, title), facts(rows)).hidden = false;
  const left = x + tip.offsetWidth + 24 > innerWidth ? x - tip.offsetWidth - 14 : x + 14;
  tip.style.translate = `${left}px ${Math.min(y + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

const withTip = (title, rows) => ({onpointermove: event => showTip(event, title, rows), onpointerleave: hideTip});
