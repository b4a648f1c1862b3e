// Draws /activity, once a second. All text enters the page through element(), as text nodes, and never as markup.

const KINDS = { porep: "PoRep", snap: "SnapDeals", wpost: "WindowPoSt", winning: "WinningPoSt" };
const MARKS = { key: "key load", rehearsal: "self-test", running: "running", failed: "failed", cancelled: "cancelled" };
const VERDICTS = {
  ready: "This machine can prove.",
  degraded: "This machine can prove, but something is wrong.",
  unable: "This machine cannot prove.",
  draining: "This daemon is stopping. It finishes its jobs, and takes only PoSts.",
};
const HOST = "host";
const TICKS = 6;
const ROW_HEIGHT = 22;
const MOST_QUEUED = 50;

const byId = (id) => document.getElementById(id);
let latest = null; // the last answer

// Building and patching

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function tagged(made, attributes) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Gives `parent` these children by changing as little as it can, so that the selection and the focus stay. A child is
// known by its data-key, or else by its place.
function patch(parent, children) {
  const keyOf = (node, place) => node.dataset?.key ?? place;
  const known = new Map([...parent.childNodes].map((node, place) => [keyOf(node, place), node]));
  const nodes = children.map((fresh, place) => {
    const old = known.get(keyOf(fresh, place));
    if (old?.nodeName !== fresh.nodeName) return fresh;
    known.delete(keyOf(fresh, place));
    if (old.isEqualNode(fresh)) return old;
    if (fresh.nodeType === Node.TEXT_NODE) return fresh;
    for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
    patch(old, [...fresh.childNodes]);
    return old;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  nodes.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
}

const say = (id, text) => patch(byId(id), [document.createTextNode(text)]);

// `columns` maps each heading to what it shows of an item.
function fill(id, items, keyOf, columns, whenEmpty) {
  const cells = (item) =>
    Object.entries(columns).map(([heading, show]) => tagged(element("td", "", show(item)), { "data-label": heading }));
  const headings = element("tr", "headings", ...Object.keys(columns).map((heading) => element("th", "", heading)));
  const rows = items.map((item) => tagged(element("tr", "", ...cells(item)), { "data-key": keyOf(item) }));
  const empty = tagged(element("tr", "empty", element("td", "", whenEmpty)), { "data-key": "" });
  patch(byId(id), [element("tbody", "", ...(items.length > 0 ? [headings, ...rows] : [empty]))]);
}

// Words

function size(bytes) {
  return bytes < 2 ** 30 ? `${Math.round(bytes / 2 ** 20)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(2)} s`;
  if (seconds <= 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

// As the log has it.
const clock = (unixSeconds) => `${new Date(1000 * unixSeconds).toISOString().slice(0, 19).replace("T", " ")} UTC`;

const percent = (share) => `${100 * share}%`;
const kind = (name) => element("span", `kind ${name}`, KINDS[name]);
const prose = (...parts) => element("span", "prose", ...parts);
const note = (text) => element("span", "note", text);
const badge = (state) => element("span", `badge ${state}`, state);
const forShell = (word) => (/^[\w./:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const sectors = (job) => prose(job.sectors.length > 40 ? `${job.sectors.slice(0, 40)}…` : job.sectors || "–");

// Tables

function drawReadiness({ readiness, draining }) {
  const state = draining ? "draining" : readiness.state;
  document.body.className = state;
  say("state", state);
  say("verdict", readiness.headline && !draining ? `${readiness.headline}.` : VERDICTS[state]);
  const item = ({ state, cause, mend }) =>
    tagged(element("li", "", badge(state), prose(cause, note(mend))), { "data-key": cause });
  patch(byId("concerns"), readiness.concerns.map(item));

  const rehearsal = ({ rehearsal: last }) =>
    last ? prose(`${last.result}, ${clock(last.time)}`, note(last.why)) : "–";
  const isMendedAbove = ({ mend }) => readiness.concerns.some((concern) => concern.mend === mend);
  fill("circuits", readiness.circuits, (circuit) => circuit.circuit, {
    Circuit: ({ circuit, required }) => (required ? `${circuit}, required` : circuit),
    State: (circuit) => badge(circuit.state),
    "Last self-test": rehearsal,
    Why: (circuit) => prose(circuit.cause || "–", note(isMendedAbove(circuit) ? "" : circuit.mend)),
  });
}

const JOB_COLUMNS = {
  Job: (job) => prose(job.id, note(job.request_id)),
  Kind: (job) => element("span", "", kind(job.kind), job.sold ? note("sold") : ""),
  Miner: (job) => job.miner || "–",
  Sector: sectors,
};

// Each word must match: a miner with or without its f0, a sector, or the whole or a part of an id.
function matches(job, search) {
  const runs = job.sectors ? job.sectors.split(",").map((run) => run.split("-").map(Number)) : [];
  const holds = (number) => runs.some(([first, last = first]) => first <= number && number <= last);
  return (search.toLowerCase().match(/\S+/g) ?? []).every((word) => {
    if (/^[ft]0\d+$/.test(word)) return job.miner === `f${word.slice(1)}`;
    if (/^\d+$/.test(word)) return job.miner === `f0${word}` || holds(Number(word));
    return `${job.id} ${job.request_id} ${KINDS[job.kind]} ${job.result}`.toLowerCase().includes(word);
  });
}

function drawJobs({ queue, failures, ended, now }) {
  const id = (job) => job.serial || `${job.id} ${job.request_id}`;
  const time = (job) => clock(now + job.ended);
  const partition = (state) => tagged(element("span", `partition ${state}`), { title: state });
  const queueColumns = {
    ...JOB_COLUMNS,
    Priority: (job) => job.priority,
    Age: (job) => duration(-job.submitted),
    Partitions: (job) =>
      job.held ? prose("held", note(job.held)) : element("span", job.kind, ...job.partitions.map(partition)),
  };
  fill("queue", queue.slice(0, MOST_QUEUED), id, queueColumns, "No job is waiting or running.");

  const command = (job) => (job.replay ? element("code", "", `filprove replay ${forShell(job.replay)}`) : "");
  const errorColumns = {
    Time: time,
    ...JOB_COLUMNS,
    Cause: (job) => prose(job.message, note([job.stage, job.card].filter(Boolean).join(" on ")), command(job)),
  };
  fill("errors", failures.toReversed(), id, errorColumns, "None.");

  const endedColumns = {
    Time: time,
    ...JOB_COLUMNS,
    Result: (job) => badge(job.result),
    Total: (job) => duration(job.ended - job.submitted),
    Wait: (job) => duration(job.waited),
    Stages: (job) => prose(job.stages.map(([stage, seconds]) => `${stage} ${duration(seconds)}`).join(", ") || "–"),
  };
  const found = ended.filter((job) => matches(job, byId("search").value)).reverse();
  fill("ended", found, id, endedColumns, ended.length > 0 ? `None of the last ${ended.length} matches.` : "None yet.");
}

function drawMachine({ lanes, keys }) {
  fill("cards", lanes, (lane) => lane.name, {
    Lane: (lane) => lane.name,
    Device: (lane) => prose(lane.device, note(lane.identity)),
    "VRAM used": (lane) =>
      lane.vram_total ? `${size(lane.vram_total - lane.vram_free)} of ${size(lane.vram_total)}` : "–",
    State: (lane) => (lane.retired ? element("span", "badge unable", "out of service") : (lane.step?.stage ?? "idle")),
    "Failed checks": (lane) => lane.wrong_proofs,
  });
  const keyColumns = {
    Circuit: (key) => key.circuit,
    Lane: (key) => key.lane,
    State: (key) => (key.state === "loading" ? `loading, ${Math.round(100 * key.loaded_share)}%` : key.state),
    VRAM: (key) => size(key.device_bytes),
    RAM: (key) => size(key.host_bytes),
    Jobs: (key) => key.jobs,
  };
  fill("keys", keys, (key) => `${key.circuit} ${key.lane}`, keyColumns, "No key is loaded.");
}

// The waterfall

let loadsSeenAt = new Map();

// A load has a span only once it has ended, so until then it counts from when this page first saw it.
function loadsUnderWay({ keys, now }) {
  const loading = keys.filter((key) => key.state === "loading");
  const name = (key) => `${key.circuit} ${key.lane}`;
  loadsSeenAt = new Map(loading.map((key) => [name(key), loadsSeenAt.get(name(key)) ?? now]));
  return loading.map((key) => ({
    job: { id: "load", request_id: key.circuit, kind: key.circuit.split("-")[0] },
    key: name(key),
    stage: "key",
    lane: key.lane,
    start: loadsSeenAt.get(name(key)) - now,
    end: 0,
    running: true,
  }));
}

// The spans that have ended, what is under way, and a mark for each job that gave no proof. All jobs that waited for a
// key have a span of its load; the longest stands for them.
function spansOf(activity) {
  const { ended, chores, queue, lanes } = activity;
  const spans = [...ended, ...chores, ...queue].flatMap((job) =>
    job.spans.map((span, place) => ({ ...span, job, key: `${job.serial} ${place}` })),
  );
  for (const { name, step } of lanes.filter((lane) => lane.step)) {
    const job = queue.find(({ id }) => id === step.job) ?? { id: "rehearsal", request_id: "", kind: step.kind };
    const before = spans.filter((span) => span.lane === name && span.stage !== "key");
    const start = before.reduce((last, span) => Math.max(last, span.end), step.start);
    spans.push({ ...step, job, key: "step", lane: name, start, end: 0, running: true });
  }
  for (const job of ended.filter(({ result }) => result !== "proved")) {
    spans.push({ job, key: job.serial, stage: job.result, start: job.ended, end: job.ended });
  }
  const loads = new Set();
  const isNew = ({ lane, end }) => !loads.has(`${lane} ${end}`) && loads.add(`${lane} ${end}`);
  return [...spans, ...loadsUnderWay(activity)]
    .sort((a, b) => a.start - b.start)
    .filter((span) => span.stage !== "key" || isNew(span));
}

// Puts each span, in order of start, on the first row where it overlaps none. Returns the number of rows.
function pack(spans) {
  const ends = [];
  for (const span of spans) {
    const free = ends.findIndex((end) => end <= span.start);
    span.row = free < 0 ? ends.length : free;
    ends[span.row] = span.end;
  }
  return Math.max(ends.length, 1);
}

function bar({ job, key, stage, partition = null, start, end, running, row }, seconds) {
  const name = partition === null ? stage : `${stage} ${partition}`;
  const what = partition === null ? (MARKS[stage] ?? stage) : `${stage} of partition ${partition}`;
  const time = stage === job.result ? `after ${duration(job.ended - job.submitted)}` : duration(end - start);
  const marks = [job.kind, stage, running && "running", job.id === "rehearsal" && "rehearsal"].filter(Boolean);
  const shownStart = Math.max(start, -seconds);
  return tagged(element("div", `span ${marks.join(" ")}`, element("span", "", name)), {
    "data-key": key,
    "aria-label": `${KINDS[job.kind]} ${[MARKS[job.id] ?? job.id, job.request_id].filter(Boolean).join(", ")}: ${what}, ${time}`,
    role: "img",
    tabindex: -1,
    style: `right: ${percent(-end / seconds)}; width: ${percent((end - shownStart) / seconds)}; top: ${4 + row * ROW_HEIGHT}px`,
  });
}

function axis(seconds) {
  const tick = (_, i) =>
    tagged(element("span", "", i === 0 ? "now" : `−${(i * seconds) / TICKS} s`), {
      style: `right: ${percent(i / TICKS)}`,
    });
  return element("div", "axis", ...Array.from({ length: TICKS }, tick));
}

function drawWaterfall(activity) {
  const seconds = Number(byId("window").value);
  const spans = spansOf(activity).filter((span) => span.end > -seconds);
  const tracks = [...activity.lanes.map((lane) => lane.name), HOST].flatMap((name) => {
    const own = spans.filter((span) => (span.lane || HOST) === name);
    const style = `height: ${pack(own) * ROW_HEIGHT}px`;
    const track = element("div", "track", ...own.map((span) => bar(span, seconds)));
    return [element("div", "name", name), tagged(track, { "data-key": name, "data-lane": name, style })];
  });
  patch(byId("waterfall"), [element("div", ""), axis(seconds), ...tracks]);
}

function showDetail({ target }) {
  const label = target.closest(".span")?.getAttribute("aria-label");
  if (label) say("detail", label);
}

// Left and right go through a track's bars and on to the next track. Up and down go to a track's latest.
function walk(event) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const across = event.key === "ArrowUp" || event.key === "ArrowDown";
  const bars = [...byId("waterfall").querySelectorAll(across ? ".span:last-child" : ".span")];
  const place = bars.indexOf(across ? event.target.parentElement.lastChild : event.target);
  (place < 0 ? bars[0] : bars[place + step])?.focus({ preventScroll: true });
}

// The whole

function draw() {
  if (!latest) return;
  const { host, release, uptime, completed, failed, queue, memory } = latest;
  drawReadiness(latest);
  document.title = `${document.body.className} · filprove on ${host}`;
  say("machine", `${host} · version ${release}`);
  const summary = [
    `up ${duration(uptime)}`,
    `${completed} proved`,
    `${failed} failed`,
    `${queue.length} in the queue`,
    `keys and witnesses ${size(memory.used)}, budget ${size(memory.budget)}`,
    `process ${size(memory.resident)}`,
  ];
  say("summary", summary.join(" · "));
  drawWaterfall(latest);
  drawJobs(latest);
  drawMachine(latest);
}

function showStale() {
  document.body.className = "stale";
  document.title = "stale · filprove";
  say("state", "stale");
  say("verdict", "Nobody knows whether this machine can prove.");
  say("stale", `The daemon does not answer.${latest ? ` All below is stale: it is from ${clock(latest.now)}.` : ""}`);
}

async function refresh() {
  const activity = await fetch("activity", { signal: AbortSignal.timeout(5000) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, 1000);
  byId("stale").hidden = activity !== null;
  if (!activity) return showStale();
  latest = activity;
  draw();
}

const mark = ([name, text]) => element("span", "mark", element("span", `span porep ${name}`), text);
byId("legend").append(...Object.keys(KINDS).map(kind), ...Object.entries(MARKS).map(mark));
byId("search").oninput = () => latest && drawJobs(latest);
byId("window").onchange = () => latest && drawWaterfall(latest);
byId("waterfall").onpointerover = showDetail;
byId("waterfall").addEventListener("focusin", showDetail);
byId("waterfall").onkeydown = walk;
refresh();
