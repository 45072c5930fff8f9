// Scales, ticks and axes.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// How many of the rising `values` are below `value`.
function below(values, value) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function extent(...lists) {
  let low = Infinity, high = -Infinity;
  for (const list of lists) {
    for (const value of list) if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return low <= high ? [low, high] : [0, 1];
}

function padded([low, high], share, log = false) {
  if (log) return padded([Math.log(low), Math.log(high)], share).map(Math.exp);
  const margin = (high - low || Math.abs(high) / 10 || 1) * share;
  return [low - margin, high + margin];
}

function scale([low, high], [from, to], log = false) {
  const warp = log ? Math.log : value => value, start = warp(low), span = warp(high) - start || 1;
  const place = value => from + ((warp(value) - start) / span) * (to - from);
  const valueAt = pixel => low + ((pixel - from) / (to - from)) * (high - low);
  return Object.assign(place, {low, high, from, to, log, valueAt});
}

// Each as [value, decimals].
function ticks({low, high, log}, most) {
  const decimals = step => Math.max(-Math.floor(Math.log10(step) + 1e-9), 0);
  if (log && high / low > 5) {
    const found = [], decades = Math.log10(high / low);
    const stride = Math.ceil(decades / most), multiples = 3 * decades <= most + 1 ? [1, 2, 5] : 2 * decades <= most + 1 ? [1, 3] : [1];
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += stride) {
      found.push(...multiples.map(each => [each * 10 ** power, decimals(10 ** power)]));
    }
    return found.filter(([value]) => value >= low && value <= high);
  }
  const rough = (high - low) / most || 1, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(each => each * power >= rough), first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, at) => [(first + at) * step, decimals(step)]);
}

const percentTick = (value, decimals) => percent(value, Math.max(decimals - 2, 0));
const scoreTick = unit => (unit === "return" ? percentTick : fixed);

// Each as [time, label], on round minutes, days or months.
function timeTicks({low, high}, most) {
  const rough = (high - low) / most, found = [];
  const steps = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
  const step = steps.find(each => each >= rough);
  if (step) {
    for (let time = Math.ceil(low / step) * step; time <= high; time += step) {
      found.push([time, time % DAY ? moment(time).slice(11) : day(time)]);
    }
    return found;
  }
  const months = [1, 2, 3, 6, 12, 24, 60, 120].find(each => each * 30.4 * DAY >= rough) ?? 240;
  const firstYear = new Date(low).getUTCFullYear();
  for (let month = 12 * firstYear - ((12 * firstYear) % months); ; month += months) {
    const year = Math.floor(month / 12), time = Date.UTC(year, month % 12);
    if (time > high) return found;
    if (time >= low) found.push([time, months < 12 ? `${MONTHS[month % 12]} ${year}` : `${year}`]);
  }
}

const label = (x, y, text, anchor = "start", kind = "") => svg(`text.${kind}`, {x, y, "text-anchor": anchor}, text);
const rule = (x1, y1, x2, y2, kind) => svg(`line.${kind}`, {x1, y1, x2, y2});
const box = (x1, y1, x2, y2, kind, settings) => svg(`rect.${kind}`,
  {x: Math.min(x1, x2), y: Math.min(y1, y2), width: Math.abs(x2 - x1), height: Math.abs(y2 - y1), ...settings});
const polyline = points => points.map(([x, y], at) => `${at ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");
// Long names tend to share their start, so more of the end is kept.
const shortened = (text, most) => (text.length > most ? `${text.slice(0, 3)}…${text.slice(4 - most)}` : text);

const valueAxis = (x, y, format = fixed) => ticks(y, Math.max((y.from - y.to) / 38, 2)).map(tick =>
  [rule(x.from, y(tick[0]), x.to, y(tick[0]), "grid"), label(x.from - 8, y(tick[0]), format(...tick), "end")]);

const timeAxis = (x, y) => [rule(x.from, y.from, x.to, y.from, "axis"),
  timeTicks(x, Math.max((x.to - x.from) / 96, 2)).filter(([time]) => x(time) < x.to - 16).map(([time, text]) =>
    [rule(x(time), y.from, x(time), y.from + 4, "axis"), label(x(time), y.from + 14, text, "middle")])];
