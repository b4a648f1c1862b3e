// Draws /activity, once a second. All text enters the page through element(), as text nodes, and never as markup.

const KINDS = { porep: "PoRep", snap: "SnapDeals", wpost: "WindowPoSt", winning: "WinningPoSt" };
const HOST = "host";
const TICKS = 6;
const MOST_QUEUED = 50;

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function size(bytes) {
  return bytes < 2 ** 30 ? `${Math.round(bytes / 2 ** 20)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(2)} s`;
  if (seconds <= 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const percent = (share) => `${100 * share}%`;
const kind = (name) => element("span", `kind ${name}`, KINDS[name]);
const prose = (text) => element("span", "prose", text);

// `columns` maps each heading to what it shows of an item. A table that has not changed keeps its selection.
function fill(id, items, columns, whenEmpty) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = items.map((item) =>
    row(
      "td",
      Object.values(columns).map((show) => show(item)),
    ),
  );
  const body =
    items.length > 0
      ? element("tbody", "", row("th", Object.keys(columns)), ...rows)
      : element("tbody", "empty", row("td", [whenEmpty]));
  if (!body.isEqualNode(byId(id).firstChild)) byId(id).replaceChildren(body);
}

function drawTables({ queue, lanes, keys, failures }) {
  const partitions = (job) =>
    element(
      "span",
      job.kind,
      ...job.partitions.map((state) => Object.assign(element("span", `partition ${state}`), { title: state })),
    );
  fill(
    "queue",
    queue.slice(0, MOST_QUEUED),
    {
      Job: (job) => job.id,
      Kind: (job) => kind(job.kind),
      Request: (job) => prose(job.request_id),
      Priority: (job) => job.priority,
      Age: (job) => duration(-job.submitted),
      Partitions: partitions,
    },
    "No job is waiting or running.",
  );

  fill("cards", lanes, {
    Lane: (lane) => lane.name,
    Device: (lane) => prose(lane.device),
    "VRAM used": (lane) =>
      lane.vram_total ? `${size(lane.vram_total - lane.vram_free)} of ${size(lane.vram_total)}` : "–",
    State: (lane) => (lane.retired ? "out of service" : (lane.step?.stage ?? "idle")),
    "Failed checks": (lane) => lane.wrong_proofs,
  });

  fill(
    "keys",
    keys,
    {
      Circuit: (key) => key.circuit,
      Lane: (key) => key.lane,
      State: (key) => (key.state === "loading" ? `loading, ${Math.round(100 * key.loaded_share)}%` : key.state),
      VRAM: (key) => size(key.device_bytes),
      RAM: (key) => size(key.host_bytes),
      Jobs: (key) => key.jobs,
    },
    "No key is loaded.",
  );

  fill(
    "errors",
    failures.toReversed(),
    {
      Ago: (job) => `${Math.floor(-job.ended / 60)} min`,
      Job: (job) => job.id,
      Kind: (job) => kind(job.kind),
      Request: (job) => prose(job.request_id),
      Stage: (job) => [job.stage, job.card].filter(Boolean).join(" on "),
      Message: (job) => prose(job.message),
    },
    "None.",
  );
}

// The spans that have ended, and each lane's step under way. All jobs that waited for a key have a span of its load;
// the longest stands for them.
function spansOf({ ended, queue, lanes }) {
  const spans = [...ended, ...queue].flatMap((job) => job.spans.map((span) => ({ ...span, job })));
  for (const { name, step } of lanes) {
    const job = queue.find(({ id }) => id === step?.job);
    if (!job) continue;
    const before = spans.filter((span) => span.lane === name && span.stage !== "key");
    const start = before.reduce((latest, span) => Math.max(latest, span.end), step.start);
    spans.push({ ...step, job, lane: name, start, end: 0, running: true });
  }
  const loads = new Set();
  const isNew = ({ lane, end }) => !loads.has(`${lane} ${end}`) && loads.add(`${lane} ${end}`);
  return spans.sort((a, b) => a.start - b.start).filter((span) => span.stage !== "key" || isNew(span));
}

// Puts each span, in order of start, on the first row where it overlaps none.
function pack(spans) {
  const rows = [[]];
  for (const span of spans) {
    const row = rows.find((taken) => (taken.at(-1)?.end ?? span.start) <= span.start);
    if (row) row.push(span);
    else rows.push([span]);
  }
  return rows;
}

function bar({ job, stage, partition, start, end, running }, seconds) {
  const name = partition === null ? stage : `${stage} ${partition}`;
  const made = element("div", `span ${job.kind} ${stage} ${running ? "running" : ""}`, element("span", "", name));
  const shownStart = Math.max(start, -seconds);
  made.style.left = percent(1 + shownStart / seconds);
  made.style.width = percent((end - shownStart) / seconds);
  made.onpointerenter = () => {
    const what = partition === null ? stage : `${stage} of partition ${partition}`;
    byId("detail").textContent = `${KINDS[job.kind]} ${job.id}, ${job.request_id}: ${what}, ${duration(end - start)}`;
  };
  return made;
}

function axis(seconds) {
  const ticks = Array.from({ length: TICKS }, (_, i) => {
    const tick = element("span", "", i === 0 ? "now" : `−${(i * seconds) / TICKS} s`);
    tick.style.right = percent(i / TICKS);
    return tick;
  });
  return element("div", "axis", ...ticks);
}

function drawWaterfall(activity) {
  const seconds = Number(byId("window").value);
  const spans = spansOf(activity).filter((span) => span.end > -seconds);
  const tracks = [...activity.lanes.map((lane) => lane.name), HOST].flatMap((name) => {
    const rows = pack(spans.filter((span) => (span.lane || HOST) === name));
    const track = element(
      "div",
      "track",
      ...rows.map((row) => element("div", "row", ...row.map((span) => bar(span, seconds)))),
    );
    track.dataset.lane = name;
    return [element("div", "name", name), track];
  });
  byId("waterfall").replaceChildren(element("div", ""), axis(seconds), ...tracks);
}

function showState(state) {
  document.body.className = state;
  byId("state").textContent = state;
}

function draw(activity) {
  const { draining, uptime, completed, failed, queue, memory } = activity;
  showState(draining ? "draining" : "serving");
  byId("summary").textContent = [
    `up ${duration(uptime)}`,
    `${completed} proved`,
    `${failed} failed`,
    `${queue.length} in the queue`,
    `RAM ${size(memory.used)} of ${size(memory.budget)}`,
  ].join(" · ");
  drawWaterfall(activity);
  drawTables(activity);
}

async function refresh() {
  const activity = await fetch("activity", { signal: AbortSignal.timeout(10000) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, 1000);
  if (activity) draw(activity);
  else showState("unreachable");
}

byId("legend").append(...Object.keys(KINDS).map(kind));
refresh();
