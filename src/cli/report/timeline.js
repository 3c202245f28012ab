// The timeline of a trace. It follows page.js, whose helpers it uses. Times are in nanoseconds.

const TALLEST_TRACK = 26;
const TIMELINE_HEIGHT = 640; // Tracks get thinner to fit this, down to a pixel.
const TALLEST_TIMELINE = 8192;
const TRACK_LABEL_HEIGHT = 14;
const MOST_ARROWS = 600;
const LEAST_SPAN = 100;
const LEAST_DRAG = 4; // Pixels.

/** The calls as arrays. `before[i]` is the time in the calls before call i. */
function unpackTrack({ rank, calls }) {
  const count = calls.length / 3;
  const [starts, ends, before] = [count, count, count + 1].map((length) => new Float64Array(length));
  const sites = new Uint32Array(count);
  for (let call = 0; call < count; call++) {
    starts[call] = (ends[call - 1] ?? 0) + calls[3 * call];
    ends[call] = starts[call] + calls[3 * call + 1];
    before[call + 1] = before[call] + calls[3 * call + 1];
    sites[call] = calls[3 * call + 2];
  }
  return { rank, count, starts, ends, before, sites };
}

/** The first call that ends after the time, or the count if there is none. */
function callAfter({ ends }, time) {
  let [low, high] = [0, ends.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    [low, high] = ends[middle] > time ? [low, middle] : [middle + 1, high];
  }
  return low;
}

function timeInCallsUntil(track, time) {
  const call = callAfter(track, time);
  return track.before[call] + (call < track.count ? Math.max(time - track.starts[call], 0) : 0);
}

/** A time with just the digits that tell apart times `step` apart. */
function instantText(time, step) {
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
  const [unit, name] = units.find(([size]) => Math.max(time, step, 1) >= size);
  return `${(time / unit).toFixed(clamp(Math.ceil(Math.log10(unit / step) - 1e-9), 0, 9))} ${name}`;
}

class TimelineView {
  constructor({ full, sites, tracks, messages }) {
    Object.assign(this, { full, sites, messages, tracks: tracks.map(unpackTrack), canvas: byId("timeline") });
    this.end = Math.max(greatest(this.tracks, (track) => track.ends.at(-1) ?? 0), LEAST_SPAN);
    const count = Math.max(tracks.length, 1);
    this.height = Math.min(Math.round(count * clamp(TIMELINE_HEIGHT / count, 1, TALLEST_TRACK)), TALLEST_TIMELINE);
    this.trackHeight = this.height / count;
    this.canvas.style.height = `${this.height}px`;
    this.labelTracks();
    this.listen();
    this.show(0, this.end);
  }

  labelTracks() {
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(TRACK_LABEL_HEIGHT / this.trackHeight)));
    for (let track = 0; track < this.tracks.length; track += step) {
      const style = { "--at": percent(track + 0.5, this.tracks.length) };
      byId("track-axis").append(element("span", { style }, `rank ${this.tracks[track].rank}`));
    }
  }

  listen() {
    const zoom = (factor, centre = this.from + this.span / 2) => {
      const span = clamp(this.span * factor, LEAST_SPAN, this.end);
      this.show(centre - ((centre - this.from) * span) / this.span, span);
    };
    byId("closer").onclick = () => zoom(1 / 4);
    byId("further").onclick = () => zoom(4);
    byId("earlier").onclick = () => this.show(this.from - this.span / 2, this.span);
    byId("later").onclick = () => this.show(this.from + this.span / 2, this.span);
    byId("whole-run").onclick = () => this.show(0, this.end);
    const onWheel = (event) => {
      if (!event.ctrlKey) return; // A pinch has it too, and a plain wheel scrolls the page.
      event.preventDefault();
      zoom(2 ** clamp(event.deltaY / 100, -1, 1), this.timeAt(event));
    };
    this.canvas.addEventListener("wheel", onWheel, { passive: false });
    Object.assign(this.canvas, {
      onpointerdown: (event) => {
        this.canvas.setPointerCapture(event.pointerId);
        this.dragStart = this.timeAt(event);
      },
      onpointermove: (event) => (this.dragStart === undefined ? this.read(event) : this.select(event)),
      onpointerup: (event) => this.endDrag(this.dragStart === undefined ? null : this.select(event)),
      onpointercancel: () => this.endDrag(null),
      onpointerleave: () => this.explain(),
    });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  timeAt(event) {
    const box = this.canvas.getBoundingClientRect();
    return this.from + clamp((event.clientX - box.left) / box.width, 0, 1) * this.span;
  }

  xOf(time) {
    return ((time - this.from) / this.span) * this.width;
  }

  /** Marks the times that are being dragged over, and returns their start and span. */
  select(event) {
    const [from, to] = [this.dragStart, this.timeAt(event)].sort((a, b) => a - b);
    const style = { left: percent(from - this.from, this.span), width: percent(to - from, this.span) };
    Object.assign(byId("selection").style, style);
    byId("selection").hidden = false;
    return [from, to - from];
  }

  endDrag(range) {
    this.dragStart = undefined;
    byId("selection").hidden = true;
    if (range && (range[1] / this.span) * this.width >= LEAST_DRAG) this.show(...range);
  }

  show(from, span) {
    this.span = clamp(span, LEAST_SPAN, this.end);
    this.from = clamp(from, 0, this.end - this.span);
    this.draw();
    this.explain();
  }

  explain() {
    byId("timeline-readout").textContent = "Point at a call to read it. Drag across a stretch of time to zoom in.";
  }

  read(event) {
    const track = this.tracks[cellUnder(event, 1, this.tracks.length)[1]];
    if (!track) return;
    const [time, pixel] = [this.timeAt(event), this.span / this.width];
    const call = callAfter(track, time - pixel / 2);
    const name = (number) => {
      const { procedure, location } = this.sites[track.sites[number]];
      return location ? `${procedure} at ${location}` : procedure;
    };
    const doing =
      call < track.count && track.starts[call] <= time + pixel / 2
        ? `${name(call)}, for ${secondsText((track.ends[call] - track.starts[call]) / 1e9)}`
        : `outside MPI${call > 0 ? `, after ${name(call - 1)}` : ""}`;
    byId("timeline-readout").textContent =
      `rank ${track.rank} on ${ranks[track.rank].host}, at ${instantText(time, pixel)}: ${doing}`;
  }

  draw() {
    this.width = this.canvas.clientWidth;
    const size = { width: this.width * devicePixelRatio, height: this.height * devicePixelRatio };
    const context = Object.assign(this.canvas, size).getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const theme = (name) => getComputedStyle(document.body).getPropertyValue(name).trim();
    const colours = this.colourSites(theme("--procedures").split(/\s+/));
    Object.assign(context, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    this.tracks.forEach((track, row) => this.drawTrack(context, track, row, colours, theme("--card")));
    const arrows = this.drawMessages(context, theme("--text"));
    this.labelTimes();
    const step = this.span / 100;
    byId("timeline-view").textContent =
      `From ${instantText(this.from, step)} to ${instantText(this.from + this.span, step)}: ` +
      `${counted(arrows, "message")}${arrows > MOST_ARROWS ? ", whose arrows appear as you zoom in" : ""}.` +
      (this.full ? " The trace reached its limit, so later calls are missing." : "");
  }

  /** The costliest procedures have a colour each, and the others share the last. Returns each site's colour. */
  colourSites(colours) {
    const named = profile.procedures.slice(0, colours.length - 1).map((procedure) => procedure.name);
    const colourOf = (name) => colours.at(named.indexOf(name));
    const key = (name) =>
      element("span", {}, element("i", { className: "key", style: { background: colourOf(name) } }), name ?? "others");
    const others = profile.procedures.length > named.length ? [key(null)] : [];
    byId("timeline-legend").replaceChildren(...[...named.map(key), ...others].flatMap((each) => [each, " "]));
    return this.sites.map((site) => colourOf(site.procedure));
  }

  drawTrack(context, track, row, colours, textColour) {
    const gap = this.trackHeight >= 8 ? 0.15 * this.trackHeight : 0;
    const [top, height] = [row * this.trackHeight + gap, this.trackHeight - 2 * gap];
    const first = callAfter(track, this.from);
    const end = Math.min(callAfter(track, this.from + this.span) + 1, track.count);
    if (end - first > this.width) return this.drawShares(context, track, top, height, colours);
    for (let call = first; call < end; call++) {
      const left = Math.max(this.xOf(track.starts[call]), -1);
      const width = Math.min(this.xOf(track.ends[call]), this.width + 1) - left;
      context.fillStyle = colours[track.sites[call]];
      context.fillRect(left, top, Math.max(width, 0.5), height);
      const name = this.sites[track.sites[call]].procedure;
      if (height < 12 || width < 30 || context.measureText(name).width + 8 > width) continue;
      context.fillStyle = textColour;
      context.fillText(name, left + 4, top + height / 2);
    }
  }

  /** For more calls than pixels: a column for each pixel, as high as the share of its time that was in MPI. */
  drawShares(context, track, top, height, colours) {
    const pixel = this.span / this.width;
    for (let x = 0, until = timeInCallsUntil(track, this.from); x < this.width; x++) {
      const time = this.from + x * pixel;
      const [before, after] = [until, (until = timeInCallsUntil(track, time + pixel))];
      const call = Math.min(callAfter(track, time + pixel / 2), track.count - 1);
      const part = (height * (after - before)) / pixel;
      context.fillStyle = colours[track.sites[call]];
      context.fillRect(x, top + height - part, 1, part);
    }
  }

  /** Returns how many messages are in view. */
  drawMessages(context, colour) {
    const { messages } = this;
    const seen = [];
    for (let at = 0; at < messages.length; at += 4) {
      if (messages[at + 1] <= this.from + this.span && messages[at + 3] >= this.from) seen.push(at);
    }
    if (seen.length > MOST_ARROWS) return seen.length;
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 0.75 });
    const point = (at) => [this.xOf(messages[at + 1]), (messages[at] + 0.5) * this.trackHeight];
    for (const at of seen) {
      const [[fromX, fromY], [x, y]] = [point(at), point(at + 2)];
      const angle = Math.atan2(y - fromY, x - fromX);
      const barb = (turn) => `${x - 7 * Math.cos(angle + turn)} ${y - 7 * Math.sin(angle + turn)}`;
      context.stroke(new Path2D(`M${fromX} ${fromY}L${x} ${y}`));
      context.fill(new Path2D(`M${x} ${y}L${barb(0.35)}L${barb(-0.35)}Z`));
    }
    return seen.length;
  }

  labelTimes() {
    const power = 10 ** Math.floor(Math.log10(this.span / 8));
    const step = power * [1, 2, 5, 10].find((factor) => this.span / (factor * power) <= 8);
    byId("timeline-axis").replaceChildren();
    for (let time = Math.ceil(this.from / step) * step; time < this.from + 0.97 * this.span; time += step) {
      const style = { "--at": percent(time - this.from, this.span) };
      byId("timeline-axis").append(element("span", { style }, time === 0 ? "0" : instantText(time, step)));
    }
  }
}

if (profile.timeline) {
  byId("timeline-section").hidden = false;
  new TimelineView(profile.timeline);
}
