// Numbers and times as text. Times are UTC.

const MINUTE = 60e3, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const formats = [];

function fixed(value, decimals) {
  const digits = Math.min(decimals, 20);
  formats[digits] ??= new Intl.NumberFormat("en-US", {minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative"});
  return formats[digits].format(value);
}

// As in the terminal: at least `digits` significant digits, so that 0.00001234 reads as well as 61,250.00.
function amount(value, digits = 6) {
  const decimals = value ? digits - 1 - Math.floor(Math.log10(Math.abs(value))) : 0;
  return fixed(value, Math.max(decimals, digits > 4 ? 2 : 0));
}

const plus = value => (value > 0 ? "+" : "");
const count = value => fixed(value, 0);
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (value, decimals = 2) => `${fixed(100 * value, decimals)}%`;
const change = (value, decimals = 2) => plus(value) + percent(value, decimals);
const money = (value, like = value) => (Math.abs(like) >= 100 ? fixed(value, 2) : amount(value, 5));
const signedMoney = (value, like) => plus(value) + money(value, like);
const weightText = value => plus(value) + amount(value, 3);
const scoreText = (value, unit) => (unit === "return" ? change(value, 3) : plus(value) + fixed(value, 3));
const unitText = unit => (unit === "return" ? "forecast return" : unit);
const capital = text => text[0].toUpperCase() + text.slice(1);
const words = name => name.replaceAll("_", " ");

// These take milliseconds or ISO text.
const moment = time => new Date(time).toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
const day = time => moment(time).slice(0, 10);

function assets(symbol) {
  const [base, quote] = symbol.split(", ").at(-1).split("/");
  return {base, quote};
}
