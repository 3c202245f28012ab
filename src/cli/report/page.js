// Draws the page from the profile that page.cpp embeds. Names are the user's: they go in as text, never as markup.
"use strict";

const MOST_CELLS = 256; // Along a side of the map, so that a lone pair still has two pixels.
const MOST_LABELLED_CELLS = 8;
const LEAST_SCALE_RATIO = 4; // Between the ends of the scale, so that nearly even traffic looks even.
const ZOOM = 8;
const LEAST_ZOOMED_RANKS = 16;
const MOST_RANK_ROWS = 32;
const EXTREME_RANKS = 3;
const FIRST_ROWS = 15;
const HEAVIEST_PAIRS = 8;

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const { ranks } = profile;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const greatest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mpiSeconds = sum(ranks, (rank) => rank.inside);

// Wording

const rounded = (amount) => String(Number(amount.toPrecision(amount < 999.5 ? 3 : 4)));
const countText = (count) => Math.round(count).toLocaleString("en-US");
const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
const shareText = (part, whole) => (whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : "–");

function scaledText(amount, step, units) {
  let unit = 0;
  for (; amount >= step && unit < units.length - 1; unit++) amount /= step;
  return rounded(amount) + units[unit];
}

const bytesText = (bytes) => scaledText(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"]);
const trafficText = (bytes, messages) => `${bytesText(bytes)} in ${counted(messages, "message")}`;
const briefCount = (count) => (count < 1e5 ? countText(count) : scaledText(count, 1000, ["", ..."kMGTPE"]));
const secondsText = (seconds) => (seconds > 0 ? scaledText(seconds * 1e9, 1000, [" ns", " µs", " ms", " s"]) : "0 s");

// Building blocks

function element(tag, properties, ...children) {
  const { style, ...others } = properties;
  const made = Object.assign(document.createElement(tag), others);
  for (const [name, value] of Object.entries(style ?? {})) made.style.setProperty(name, value);
  made.append(...children);
  return made;
}

const percent = (part, whole) => `${whole > 0 ? (100 * part) / whole : 0}%`;
const nameCell = (name) => element("td", { className: "name", title: name }, name);

function barCell(whole, parts) {
  const piece = ([className, part]) => element("i", { className, style: { width: percent(part, whole) } });
  return element("td", { className: "bar" }, element("div", {}, ...Object.entries(parts).map(piece)));
}

function fillTable(id, rows) {
  byId(id).replaceChildren();
  for (const cells of rows) {
    byId(id).append(element("tr", {}, ...cells.map((cell) => (cell instanceof Node ? cell : element("td", {}, cell)))));
  }
  if (rows.length > 0) return;
  const colSpan = byId(id).parentNode.rows[0].cells.length;
  byId(id).append(element("tr", {}, element("td", { colSpan, className: "name" }, "None")));
}

/** Shows the first items, and a button for the rest. */
function fillLongTable(id, items, row, count = FIRST_ROWS) {
  fillTable(id, items.slice(0, count).map(row));
  Object.assign(byId(`all-${id}`), {
    hidden: count >= items.length,
    textContent: `Show all ${items.length}`,
    onclick: () => fillLongTable(id, items, row, items.length),
  });
}

/** Labels an axis that starts at rank `first` and is `span` ranks long. */
function fillAxis(id, first, span) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(span / (span <= 16 ? 16 : 8))));
  byId(id).replaceChildren();
  for (let rank = Math.ceil(first / step) * step; rank < Math.min(first + span, ranks.length); rank += step) {
    byId(id).append(element("span", { style: { "--at": percent(rank - first + 0.5, span) } }, rank));
  }
}

function fillChoice(id, options, chosen, choose) {
  for (const [value, title] of options) {
    const properties = { type: "radio", name: id, value, checked: value === chosen, onchange: () => choose(value) };
    byId(id).append(element("label", {}, element("input", properties), title));
  }
}

/** Which of `columns` by `rows` equal cells of its target the pointer is in. */
function cellUnder(event, columns, rows) {
  const box = event.currentTarget.getBoundingClientRect();
  const index = (offset, length, count) => clamp(Math.floor((offset / length) * count), 0, count - 1);
  return [index(event.clientX - box.left, box.width, columns), index(event.clientY - box.top, box.height, rows)];
}

// The heat map. It shows a square of the matrix, gathered into cells of `block` by `block` ranks.

const map = {
  traffic: [...profile.traffic].sort((a, b) => b.bytes - a.bytes || b.messages - a.messages)[0],
  measure: "bytes",
  views: [{ from: 0, to: 0, span: ranks.length }], // The last is shown, and zooming out goes back through the rest.
  grid: null,
};

function gather({ pairs }, view, measure) {
  const block = Math.ceil(view.span / MOST_CELLS);
  const side = Math.ceil(view.span / block);
  const span = side * block;
  const cells = () => new Float64Array(side * side);
  const grid = { ...view, span, block, side, messages: cells(), bytes: cells(), heaviest: [] };
  for (let at = 0; at < pairs.length; at += 4) {
    const pair = { from: pairs[at], to: pairs[at + 1], messages: pairs[at + 2], bytes: pairs[at + 3] };
    const row = pair.from - view.from;
    const column = pair.to - view.to;
    if (row < 0 || row >= span || column < 0 || column >= span) continue;
    const cell = Math.floor(row / block) * side + Math.floor(column / block);
    grid.messages[cell] += pair.messages;
    grid.bytes[cell] += pair.bytes;
    if (grid.heaviest.length < HEAVIEST_PAIRS || pair[measure] > grid.heaviest.at(-1)[measure]) {
      grid.heaviest = [...grid.heaviest, pair].sort((a, b) => b[measure] - a[measure]).slice(0, HEAVIEST_PAIRS);
    }
  }
  return grid;
}

/** The theme's scale as 256 colours, each [red, green, blue, alpha]. */
function palette() {
  const stops = getComputedStyle(document.body).getPropertyValue("--scale").trim().split(/\s+/);
  const channel = (stop, index) => parseInt(stops[stop].slice(1 + 2 * index, 3 + 2 * index), 16);
  return Array.from({ length: 256 }, (_, level) => {
    const position = (level / 255) * (stops.length - 1);
    const stop = Math.min(Math.floor(position), stops.length - 2);
    const mix = (index) => channel(stop, index) + (position - stop) * (channel(stop + 1, index) - channel(stop, index));
    return [mix(0), mix(1), mix(2), 255];
  });
}

function paint(canvas, width, height, colourOf) {
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) image.data.set(colourOf(pixel) ?? [], 4 * pixel);
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
}

function cellBox(column, row) {
  const part = (cells) => percent(cells, map.grid.side);
  return { left: part(column), top: part(row), width: part(1), height: part(1) };
}

function drawMap() {
  const { traffic, measure } = map;
  const grid = (map.grid = gather(traffic, map.views.at(-1), measure));
  const { side, block } = grid;
  const values = grid[measure];
  const text = measure === "bytes" ? bytesText : briefCount;
  const high = greatest(values, (value) => value);
  const highestLow = Math.ceil(high / LEAST_SCALE_RATIO);
  const low = values.reduce((least, value) => (value > 0 ? Math.min(least, value) : least), highestLow);
  const colours = palette();
  const level = (value) => (value === 0 ? 0 : high === low ? 1 : Math.log(value / low) / Math.log(high / low));
  // A pair whose messages were all empty still communicates, and takes the lowest colour.
  const talks = (cell) => values[cell] > 0 || grid.messages[cell] > 0;
  const colourOf = (cell) => (talks(cell) ? colours[Math.round(255 * level(values[cell]))] : null);

  paint(byId("map"), side, side, colourOf);
  byId("map").style.cursor = canZoom() ? "zoom-in" : "crosshair";
  fillAxis("to-axis", grid.to, grid.span);
  fillAxis("from-axis", grid.from, grid.span);
  byId("cell-labels").replaceChildren();
  for (let cell = 0; side <= MOST_LABELLED_CELLS && cell < side * side; cell++) {
    if (!talks(cell)) continue;
    const [red, green, blue] = colourOf(cell);
    const color = 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#000" : "#fff";
    const style = { ...cellBox(cell % side, Math.floor(cell / side)), color };
    byId("cell-labels").append(element("span", { style }, text(values[cell])));
  }

  const marks = high === low ? [high] : [low, Math.round(Math.sqrt(low * high)), high];
  paint(byId("scale"), 256, 1, (pixel) => colours[high === low ? 255 * level(high) : pixel]);
  byId("scale-labels").replaceChildren(...marks.map((mark) => element("span", {}, text(mark))));
  byId("legend").hidden = grid.heaviest.length === 0;
  const unit = block > 1 ? `cell of ${block} × ${block} ranks` : "pair";
  byId("legend-title").textContent = `${measure === "bytes" ? "Bytes" : "Messages"} per ${unit}, log scale`;
  byId("traffic-total").textContent =
    traffic.pairs.length === 0
      ? `There was no ${traffic.title} traffic.`
      : `${trafficText(traffic.bytes, traffic.messages)}, ${counted(traffic.pairs.length / 4, "pair")}`;
  const row = (pair) => [pair.from, pair.to, countText(pair.messages), bytesText(pair.bytes)];
  fillTable("heaviest", grid.heaviest.map(row));
  byId("zoom-out").hidden = map.views.length === 1;
  leaveMap();
}

const canZoom = () => map.grid.span > LEAST_ZOOMED_RANKS;

function leaveMap() {
  byId("cursor").hidden = true;
  byId("map-readout").textContent = `Point at a cell to read it.${canZoom() ? " Click to zoom in." : ""}`;
}

function pointAtMap(event) {
  const { from, to, block, side, messages, bytes } = map.grid;
  const [column, row] = cellUnder(event, side, side);
  const last = (first) => Math.min(first + block, ranks.length) - 1;
  const who = (first) => (block === 1 ? `rank ${first} on ${ranks[first].host}` : `ranks ${first}–${last(first)}`);
  const cell = row * side + column;
  byId("map-readout").textContent =
    `from ${who(from + row * block)}\nto ${who(to + column * block)}\n` + trafficText(bytes[cell], messages[cell]);
  Object.assign(byId("cursor").style, cellBox(column, row));
  byId("cursor").hidden = false;
}

function zoomIn(event) {
  if (!canZoom()) return;
  const { from, to, block, side } = map.grid;
  const [column, row] = cellUnder(event, side, side);
  const span = Math.max(Math.ceil(map.grid.span / ZOOM), LEAST_ZOOMED_RANKS);
  const start = (centre) => clamp(Math.floor(centre - span / 2), 0, ranks.length - span);
  map.views.push({ from: start(from + row * block), to: start(to + column * block), span });
  drawMap();
}

function showTraffic() {
  const change = (changes) => {
    Object.assign(map, changes);
    drawMap();
  };
  fillChoice("kinds", profile.traffic.map(({ kind, title }) => [kind, title]), map.traffic.kind, (kind) =>
    change({ traffic: profile.traffic.find((traffic) => traffic.kind === kind) }));
  fillChoice("measures", [["bytes", "bytes"], ["messages", "messages"]], map.measure, (measure) => change({ measure }));
  Object.assign(byId("map"), { onpointermove: pointAtMap, onpointerleave: leaveMap, onclick: zoomIn });
  byId("zoom-out").onclick = () => change({ views: map.views.slice(0, -1) });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawMap);
  drawMap();
}

// The other sections

function showHeading() {
  const programs = [...new Set(ranks.map((rank) => rank.program))];
  document.title = `${profile.title} – Starling profile`;
  byId("title").textContent = profile.title;
  byId("programs").textContent =
    programs.slice(0, 3).join(", ") + (programs.length > 3 ? ` and ${programs.length - 3} more` : "");
  byId("release").textContent = `Recorded by Starling ${profile.release}`;
  const cutShort = sum(ranks, (rank) => !rank.finalized);
  Object.assign(byId("ending"), {
    hidden: cutShort === 0,
    textContent: `${counted(cutShort, "rank")} ended without finalising MPI.`,
  });
  const facts = {
    ranks: countText(ranks.length),
    hosts: countText(new Set(ranks.map((rank) => rank.host)).size),
    "wall time": secondsText(greatest(ranks, (rank) => rank.seconds)),
    "inside MPI": shareText(mpiSeconds, sum(ranks, (rank) => rank.seconds)),
    "data moved": bytesText(sum(profile.traffic, (traffic) => traffic.bytes)),
  };
  if (profile.deviceShare > 0) facts["in GPU buffers"] = shareText(profile.deviceShare, 1);
  for (const [name, value] of Object.entries(facts)) {
    byId("facts").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
}

const outside = (rank) => Math.max(rank.seconds - rank.inside, 0);

/** A column for each rank, for when there are too many for a row each. */
function showOverview(longest) {
  const outline = (value) =>
    `M0 1${ranks.map((rank, number) => `V${(1 - value(rank) / (longest || 1)).toFixed(4)}H${number + 1}`).join("")}V1Z`;
  byId("overview").hidden = false;
  byId("time-top").textContent = secondsText(longest);
  byId("times").setAttribute("viewBox", `0 0 ${ranks.length} 1`);
  byId("times-all").setAttribute("d", outline((rank) => rank.seconds));
  byId("times-inside").setAttribute("d", outline((rank) => rank.inside));
  fillAxis("time-axis", 0, ranks.length);
  byId("times").onpointermove = (event) => {
    const [number] = cellUnder(event, ranks.length, 1);
    const rank = ranks[number];
    byId("time-readout").textContent =
      `rank ${number} on ${rank.host}: ${secondsText(rank.inside)} inside, ${secondsText(outside(rank))} outside`;
  };
}

function showTimes() {
  const longest = greatest(ranks, (rank) => rank.inside + outside(rank));
  let listed = [...ranks.entries()];
  if (ranks.length > MOST_RANK_ROWS) {
    showOverview(longest);
    listed.sort(([, a], [, b]) => b.inside - a.inside);
    listed = [...listed.slice(0, EXTREME_RANKS), ...listed.slice(-EXTREME_RANKS)];
  }
  byId("threads").hidden = !ranks.some((rank) => rank.inside > rank.seconds);
  fillTable("ranks", listed.map(([number, rank]) => [
    number,
    nameCell(rank.host),
    barCell(longest, { inside: rank.inside, outside: outside(rank) }),
    secondsText(rank.inside),
    secondsText(outside(rank)),
    shareText(rank.inside, rank.seconds),
  ]));
}

function showDelays() {
  const { delays } = profile;
  const others = ({ latestSeconds, seconds, lateRanks }) =>
    ` (${shareText(latestSeconds, seconds)}) and ${countText(lateRanks - 1)} more`;
  byId("delays-section").hidden = delays.length === 0;
  fillLongTable("delays", delays, (delay) => [
    nameCell(`rank ${delay.latestRank}${delay.lateRanks > 1 ? others(delay) : ""}`),
    nameCell(delay.place),
    barCell(delays[0].seconds, { inside: delay.seconds }),
    secondsText(delay.seconds),
    shareText(delay.seconds, mpiSeconds),
  ]);
}

function showSites() {
  const { sites } = profile;
  const unsampled = (site) => Math.max(site.seconds - site.waiting - site.moving, 0);
  byId("sites-section").hidden = sites.length === 0;
  fillLongTable("sites", sites, (site) => [
    ...[site.procedure, site.location, site.function].map(nameCell),
    barCell(sites[0].seconds, { inside: site.waiting, moving: site.moving, outside: unsampled(site) }),
    secondsText(site.seconds),
    shareText(site.waiting, site.seconds),
    countText(site.calls),
    bytesText(site.bytes),
  ]);
}

function showProcedures() {
  const { procedures } = profile;
  byId("on-gpu").hidden = profile.deviceShare === 0;
  fillLongTable("procedures", procedures, (procedure) => [
    nameCell(procedure.name),
    barCell(procedures[0].seconds, { inside: procedure.seconds }),
    secondsText(procedure.seconds),
    shareText(procedure.seconds, mpiSeconds),
    countText(procedure.calls),
    procedure.calls > 0 ? secondsText(procedure.seconds / procedure.calls) : "–",
    bytesText(procedure.bytes),
    ...(profile.deviceShare > 0 ? [shareText(procedure.deviceBytes, procedure.bytes)] : []),
    `${secondsText(procedure.slowestSeconds)} (rank ${procedure.slowestRank})`,
  ]);
}

function showSizes() {
  const most = greatest(profile.sizes, (size) => size.calls);
  const all = sum(profile.sizes, (size) => size.calls);
  fillTable("sizes", profile.sizes.map(({ least, calls }) => [
    bytesText(least),
    bytesText(2 * least || 1),
    barCell(most, { calls }),
    countText(calls),
    shareText(calls, all),
  ]));
}

showHeading();
showTraffic();
showTimes();
showDelays();
showSites();
showProcedures();
showSizes();
