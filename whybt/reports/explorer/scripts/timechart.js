// Charts over time that zoom and pan. They draw about one shape for each pixel, however long the run is.

// The times that one or more charts show, kept as chosen[key] while it is not the whole.
function timeWindow(key, whole, shortest) {
  const charts = [];
  const window = {
    charts,
    get range() { return chosen[key] ?? whole; },
    show(from, to) {
      const span = Math.min(Math.max(to - from, shortest), whole[1] - whole[0]);
      const start = clamp((from + to - span) / 2, whole[0], whole[1] - span);
      chosen[key] = span < whole[1] - whole[0] ? [start, start + span] : undefined;
      for (const chart of charts) chart.redraw();
    },
    zoom(factor, around = (window.range[0] + window.range[1]) / 2) {
      const [from, to] = window.range;
      if (factor > 1 || to - from > shortest) window.show(around + (from - around) * factor, around + (to - around) * factor);
    },
    pan(share, [from, to] = window.range) { window.show(from + share * (to - from), to + share * (to - from)); },
    reset() { window.show(...whole); },
  };
  return window;
}

const zoomButtons = window => html("div.choice", {role: "group", "aria-label": "Zoom"},
  html("button", {"aria-label": "Zoom in", onclick: () => window.zoom(0.4)}, "+"),
  html("button", {"aria-label": "Zoom out", onclick: () => window.zoom(2.5)}, "−"),
  html("button", {onclick: window.reset}, "All"));

// `plan(x)` gives the `values` that the other axis spans, `log`, a tick `format`, and `shapes(y)`.
// `describe(time, target)` gives a tooltip's title and rows. A plain wheel zooms only where the page does not scroll.
function timeChart(name, about, window, {plan, describe, clicked, wheel = false}) {
  const area = svg("svg"), hair = html("div.hair", {hidden: ""});
  const element = html(`div.chart.${name}`, {id: `chart-${name}`, tabindex: 0, role: "group",
    "aria-label": `${about}. Left and right pan, plus and minus zoom, and 0 shows all.`}, area, hair);
  let x, drag, waiting = false;

  function draw() {
    const {clientWidth: width, clientHeight: height} = element;
    waiting = false;
    if (!width) return;
    x = scale(window.range, [66, width - 8]);
    const {values, log, format, shapes} = plan(x), y = scale(values, [height - 22, 4], log);
    const inner = {x: x.from, y: 0, width: x.to - x.from, height: y.from};
    put(area, valueAxis(x, y, format), svg("svg", {...inner, viewBox: Object.values(inner).join(" ")}, shapes(y)), timeAxis(x, y));
  }

  function redraw() {
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  const pixel = event => event.clientX - element.getBoundingClientRect().left;
  const leave = () => { hair.hidden = true; hideTip(); };
  const keys = {ArrowLeft: () => window.pan(-0.2), ArrowRight: () => window.pan(0.2), "+": () => window.zoom(0.5),
    "=": () => window.zoom(0.5), "-": () => window.zoom(2), 0: window.reset};
  const handlers = {
    pointerdown(event) {
      if (x && !event.button) drag = {from: event.clientX, range: window.range, target: event.target, moved: false};
    },
    pointermove(event) {
      if (drag && event.buttons && (drag.moved ||= Math.abs(event.clientX - drag.from) > 4)) {
        element.setPointerCapture(event.pointerId);
        window.pan((drag.from - event.clientX) / (x.to - x.from), drag.range);
        return leave();
      }
      const told = x && pixel(event) >= x.from && describe(x.valueAt(pixel(event)), event.target);
      if (!told) return leave();
      hair.hidden = false;
      hair.style.left = `${pixel(event)}px`;
      showTip(event, ...told);
    },
    pointerup(event) {
      if (drag && !drag.moved) clicked?.(x.valueAt(pixel(event)), drag.target);
      drag = undefined;
    },
    pointerleave: leave,
    keydown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]();
    },
    wheel(event) {
      if (!x || !(wheel || event.ctrlKey)) return;
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) window.pan(event.deltaX / (x.to - x.from));
      else window.zoom(Math.exp(clamp(event.deltaY, -150, 150) / 300), x.valueAt(pixel(event)));
    },
  };
  for (const [kind, handler] of Object.entries(handlers)) element.addEventListener(kind, handler, {passive: false});
  window.charts.push(element);
  return Object.assign(sized(element, redraw), {redraw});
}

// The points in view and one beyond each side. Of those on one pixel, the lowest and the highest.
function visiblePoints(times, values, x) {
  const stop = Math.min(below(times, x.high) + 1, times.length), points = [];
  for (let at = Math.max(below(times, x.low) - 1, 0); at < stop; ) {
    const next = clamp(below(times, x.valueAt(Math.floor(x(times[at])) + 1)), at + 1, Math.max(stop - 1, at + 1));
    let low = at, high = at;
    for (; at < next; at++) {
      if (values[at] < values[low]) low = at;
      if (values[at] > values[high]) high = at;
    }
    for (const each of new Set([Math.min(low, high), Math.max(low, high)])) points.push([times[each], values[each]]);
  }
  return points;
}

const pointValues = lines => extent(...lines.map(points => points.map(point => point[1])));
const linePath = (points, x, y) => polyline(points.map(([time, value]) => [x(time), y(value)]));

function nearest(times, time) {
  const at = clamp(below(times, time), 1, times.length - 1);
  return at && time - times[at - 1] < times[at] - time ? at - 1 : at;
}
