// The run's data, in deflated parts that are unpacked when first needed: from this file, or from the server.

const LIVE = "live" in document.documentElement.dataset;
const unpacked = new Map();

function fromBase64(text) {
  const raw = atob(text), bytes = new Uint8Array(raw.length);
  for (let at = 0; at < raw.length; at++) bytes[at] = raw.charCodeAt(at);
  return bytes;
}

const inflated = bytes => new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));

async function requested(path) {
  const reply = await fetch(path).catch(() => {
    throw new Error("The server does not answer. This page shows what it last read.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return inflated(await reply.arrayBuffer()).json();
}

function embedded(name) {
  const holder = document.getElementById(`part/${name}`);
  return holder && inflated(fromBase64(holder.textContent)).json();
}

// Null if a file has no such part. `prepare` is applied once.
async function part(name, prepare = content => content) {
  if (!unpacked.has(name)) unpacked.set(name, (LIVE ? requested(`part/${name}`) : embedded(name))?.then(prepare));
  try {
    return (await unpacked.get(name)) ?? null;
  } catch (error) {
    unpacked.delete(name);
    throw error;
  }
}

// Times are stored as steps, which deflate well.
function summed(steps) {
  let total = 0;
  return steps.map(step => (total += step));
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, at) => Object.fromEntries(names.map(name => [name, columns[name][at]])));
}
