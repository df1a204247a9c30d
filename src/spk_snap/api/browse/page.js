// Shows the data that timeline.py gathered. The whole view is in the address, after the "#".
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const { rows, texts } = data.history;
const [list, detail, search, toast] = ["list", "detail", "search", "toast"].map((id) => document.getElementById(id));
const CONTEXT = 2;
const LEFT_OUT = {
  tokens: "Its text is left out, since files like this often hold tokens.",
  conflict: "Its text is left out, since it quotes other files. To see it: spk-snap conflicts",
  binary: "This is a binary file, so there is no text to show.",
  large: "There is no room for its text on this page. To see it: spk-snap log --patch PATH",
  damaged: "This version cannot be read. To see why: spk-snap verify",
};
const GROUPS = { turn: "Turns", command: "Upgrades and commands", checkpoint: "Checkpoints", edit: "Edits", other: "Restores and fixes", loss: "Losses" };

// Each file's versions, newest first.
const files = new Map();
for (const row of rows) {
  for (const version of row.overall ?? []) version.row = row;
  for (const version of [...row.versions].reverse()) {
    version.row = row;
    if (!files.has(version.path)) files.set(version.path, []);
    files.get(version.path).push(version);
  }
}

// Elements. A string only ever becomes a text node.

const visible = (text) => text.replace(/[\0-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]/g, (char) => `\\u{${char.charCodeAt(0).toString(16)}}`);

function fill(node, children) {
  for (const child of children.flat(Infinity)) if (child) node.append(typeof child === "string" ? visible(child) : child);
  return node;
}

function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, children);
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

const link = (spec, changes, ...children) => Object.assign(el(spec, children), { href: address(changes) });
const button = (spec, text, onclick) => Object.assign(el(spec, text), { type: "button", onclick });
const tag = (kind, text = kind) => el(`span.tag.${kind}`, text);

// A long list is built a part at a time.
function inParts(items, build, size, first = size) {
  const nodes = items.slice(0, first).map(build);
  const rest = items.slice(first);
  if (!rest.length) return nodes;
  const more = button("button.more", `Show more (${rest.length.toLocaleString()} left)`, () => {
    const before = more.previousElementSibling;
    more.replaceWith(fill(new DocumentFragment(), inParts(rest, build, size)));
    const next = before?.nextElementSibling;
    (next?.querySelector("summary") ?? next)?.focus();
  });
  return [nodes, more];
}

// Words.

const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
const size = (bytes) => (bytes < 1000 ? `${bytes} B` : bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(1)} MB`);
const joined = (...parts) => parts.filter(Boolean).join(" · ");

function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(new Date(time));
}
const day = formatter({ weekday: "long", day: "numeric", month: "long", year: "numeric" });
const shortDay = formatter({ day: "numeric", month: "short" });
const clock = formatter({ timeStyle: "short" });
const moment = formatter({ dateStyle: "medium", timeStyle: "short" });

function shortName(path) {
  const parts = path.split("/");
  return parts.slice(/^(SKILL|spec|plan|tasks|README)\.md$/.test(parts.at(-1)) ? -2 : -1).join("/");
}

function groupOf({ snapshot }) {
  return { turn: "turn", transaction: "command", checkpoint: "checkpoint", hook: "edit" }[snapshot.kind] ?? "other";
}

function titleOf({ snapshot, kit }) {
  const { kind, name, message, command, agent, target } = snapshot;
  if (kind === "turn") return `Turn of ${agent ?? "an agent"}`;
  if (kind === "hook") return "Edits outside a turn";
  if (kind === "checkpoint") return name ?? (message || `Checkpoint ${snapshot.short_id}`);
  if (kind === "transaction") return message || command.join(" ") || kit || "Transaction";
  if (kind === "fix") return "doctor --fix";
  const verb = kind[0].toUpperCase() + kind.slice(1);
  return kind === "rollback" || kind === "undo" ? `${verb} of ${target?.slice(-8) ?? "a transaction"}` : `${verb} ${message.split(" ").map(shortName).join(" ")}`;
}

function causeOf({ row, by, ref }) {
  if (by === "edit") return row.snapshot.kind === "hook" ? titleOf(row) : `Saved at ${titleOf(row)}`;
  if (row.reason) return `${ref.endsWith(":raw") ? "Written by" : "Put back after"} ${titleOf(row)}`;
  return titleOf(row);
}

function tagsOf(row) {
  return [
    row.lost && !row.snapshot.reversed_by && tag("loss", "lost text"),
    row.merges?.some((merge) => merge.note.action === "conflict") && tag("conflict"),
    (row.snapshot.reversed_by || row.reason) && tag("undone", "rolled back"),
  ];
}

function counts(versions) {
  const [added, removed] = ["added", "removed"].map((key) => versions.reduce((sum, each) => sum + (each.change[key] ?? 0), 0));
  return el("span.counts", added && el("span.plus", `+${added.toLocaleString()}`), " ", removed && el("span.minus", `−${removed.toLocaleString()}`));
}

function commandLine(label, command) {
  const code = el("code", command);
  const copy = button("button", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(command);
      toast.textContent = "Copied. Run it in the project's folder.";
    } catch {
      getSelection().selectAllChildren(code);
      toast.textContent = "The browser would not copy it. It is selected for you to copy.";
    }
    setTimeout(() => toast.replaceChildren(), 2500);
  });
  return el("div.command-line", el("span", label), code, copy);
}

// Comparisons.

// Each text is an earlier one with some lines replaced.
const built = new Map([[0, []]]);

function textOf(index = 0) {
  const chain = [];
  for (let at = index; !built.has(at); at = texts[at][0]) chain.push(at);
  for (const at of chain.reverse()) {
    const [like, replaced] = texts[at];
    const parts = [];
    let from = 0;
    for (const [start, end, lines] of replaced) {
      parts.push(built.get(like).slice(from, start), lines);
      from = end;
    }
    built.set(at, [].concat(...parts, built.get(like).slice(from)));
  }
  return built.get(index);
}

function lineNode(kind, number, text, spans = [], mark = kind === "old" ? "del" : "ins") {
  const characters = Array.from(text); // The spans count characters, and a string counts UTF-16 units.
  const parts = [];
  let at = 0;
  for (const [start, end] of spans) {
    parts.push(characters.slice(at, start).join(""), el(mark, characters.slice(start, end).join("")));
    at = end;
  }
  const node = el(`div.line.${kind}`, el("span.sign", { old: "−", new: "+" }[kind]), el("span.text", parts, text ? characters.slice(at).join("") : " "));
  node.dataset.number = number + 1;
  return node;
}

// The lines from `start` to `end`, of which only `head` and `tail` show until the rest is asked for.
function folded(start, end, head, tail, noun, build) {
  const range = (from, to) => Array.from({ length: to - from }, (_, at) => build(from + at));
  const hidden = end - start - head - tail;
  if (hidden < 3) return range(start, end);
  const fold = button("button.fold", `⋯ ${count(hidden, noun)}`, () => fold.replaceWith(fill(new DocumentFragment(), range(start + head, end - tail))));
  return [range(start, start + head), fold, range(end - tail, end)];
}

// The heading over the first of these lines that has text. A comment in a code block is none.
function headingOver(text, start, end) {
  const first = text.slice(start, end).findIndex((line) => line.trim());
  let [found, inCode] = ["", false];
  for (const line of first < 0 ? [] : text.slice(0, start + first + 1)) {
    if (/^\s*```/.test(line)) inCode = !inCode;
    else if (!inCode && /^#{1,6} /.test(line)) found = line.replace(/^#+/, "").trim().slice(0, 120);
  }
  return found;
}

// One for each hunk, where there is a Markdown text on both sides.
function headingsOf({ old, new: now, hunks = [] }, path) {
  if (!old || !now || !/\.mdc?$/.test(path)) return [];
  return hunks.map(([start, end, newStart, newEnd]) => headingOver(textOf(old), start, end) || headingOver(textOf(now), newStart, newEnd));
}

function diffNode(change, path) {
  if (change.left_out) return el("p.soft", LEFT_OUT[change.left_out]);
  if (!change.hunks) return el("p.soft", "No line differs.");
  const [old, now] = [textOf(change.old), textOf(change.new)];
  const same = (from, to, head, tail) => folded(from, to, head, tail, "unchanged line", (at) => lineNode("same", at, now[at]));
  const changed = (kind, text, from, to, words) => folded(from, to, 40, 0, "more line", (at) => lineNode(kind, at, text[at], words[at - from]));
  const parts = [];
  let [at, lastHeading] = [0, ""];
  const titles = headingsOf(change, path);
  for (const [number, [start, end, newStart, newEnd, oldWords, newWords]] of change.hunks.entries()) {
    const heading = titles[number];
    parts.push(same(at, newStart, parts.length ? CONTEXT : 0, CONTEXT));
    if (heading && heading !== lastHeading) parts.push(el("div.heading", `In “${heading}”`));
    parts.push(changed("old", old, start, end, oldWords), changed("new", now, newStart, newEnd, newWords));
    [at, lastHeading] = [newEnd, heading];
  }
  return el("div.diff", parts, same(at, now.length, CONTEXT, 0));
}

// Its body is built when it is first opened.
function card(summary, body, isOpen) {
  const node = el("details.card", el("summary", summary));
  const build = () => node.children.length === 1 && fill(node, [body()]);
  node.addEventListener("toggle", build);
  node.open = isOpen;
  if (isOpen) build();
  return node;
}

// Where the version took away what the reader is after, the one before it is on offer.
function restoreLine(version, wantsEarlier) {
  const versions = files.get(version.path) ?? [];
  const earlier = versions.includes(version) && versions[versions.indexOf(version) + 1];
  if ((wantsEarlier || !version.command) && earlier?.command) return commandLine("Bring back the version before", earlier.command);
  return version.command && commandLine("Bring this version back", version.command);
}

function versionCard(version, label, { about, isOpen, wantsEarlier, body = () => diffNode(version.change, version.path) }) {
  const tags = [version.is_loss && tag("loss", "lost text"), version.action !== "modified" && tag(version.action)];
  const summary = [el("span.what", label, tags, about && el("small", about)), counts([version])];
  return card(summary, () => [body(), restoreLine(version, wantsEarlier)], isOpen);
}

const fileLink = (path, at = "") => link("a.link", { view: "files", file: path, at, row: "", q: "" }, path);
const rowLink = (row, text) => link("a.link", { view: "", file: "", at: "", q: "", row: row.snapshot.short_id }, text);

function fileCards(versions, open) {
  return inParts(versions, (version, at) => versionCard(version, fileLink(version.path, version.ref), { isOpen: versions.length <= open || (at < open && version.is_loss) }), 100);
}

function mergeCard({ note, yours, upstream, result }, at, row) {
  const side = (title, change) => el("div.side", el("h3", title), diffNode(change, note.path));
  const sides = () => upstream
    ? [side("What you had changed", yours), side("What upstream changed", upstream), side("What became of your file", result)]
    : [side("What is yours, against upstream's new file", yours), side("What the upgrade changed in your file", result)];
  const version = row.versions.findLast((each) => each.path === note.path && each.by === "command");
  const body = () => [note.detail && el("p.soft", note.detail), el("div.sides", sides()), version && restoreLine(version, true)];
  const name = files.has(note.path) ? fileLink(note.path) : note.path;
  return card(el("span.what", name, tag(note.action)), body, at < 4);
}

// Plots.

function plotFrame(label, from, to, top) {
  const width = Math.max(280, Math.min(detail.clientWidth - (innerWidth > 820 ? 64 : 24), 1150));
  const [left, right, high, low] = [58, width - 20, 24, 126];
  const node = svg("svg", { class: "plot", viewBox: `0 0 ${width} 154`, role: "img", "aria-label": label },
    [high, low].map((y) => svg("line", { class: "rule", x1: left, x2: right, y1: y, y2: y })),
    svg("text", { x: left - 8, y: high + 4, "text-anchor": "end" }, top),
    svg("text", { x: left - 8, y: low + 4, "text-anchor": "end" }, "0"),
    svg("text", { x: left, y: 144 }, shortDay(from)),
    svg("text", { x: right, y: 144, "text-anchor": "end" }, shortDay(to)));
  return { node, left, right, low, y: (share) => low - share * (low - high) };
}

// Versions are evenly spaced, so that a burst of them can be told apart.
function sizePlot(newestFirst) {
  const versions = [...newestFirst].reverse();
  const most = Math.max(1, ...versions.map((each) => each.size));
  const { node, left, right, low, y } = plotFrame("The file's size in each version", versions[0].time, versions.at(-1).time, size(most));
  const points = versions.map((each, at) => [left + (at * (right - left)) / versions.length, y(each.size / most)]);
  const curve = `M${points[0]}${points.map(([x, height]) => `H${x}V${height}`).join("")}H${right}`;
  fill(node, [svg("path", { class: "area", d: `${curve}V${low}H${left}Z` }), svg("path", { class: "curve", d: curve })]);
  versions.forEach((version, at) => {
    const [x, height] = points[at];
    if (version.is_loss && at) {
      const lost = versions[at - 1].size - version.size;
      fill(node, [
        svg("line", { class: "drop", x1: x, x2: x, y1: points[at - 1][1], y2: height }),
        svg("text", { class: "loss", x: Math.min(x, right - 25), y: Math.min(height, points[at - 1][1]) - 9, "text-anchor": "middle" }, lost > 0 ? `lost ${size(lost)}` : "replaced"),
      ]);
    }
    if (version.is_loss || versions.length <= 120) {
      const dot = svg("circle", { class: version.is_loss ? "loss" : "", cx: x, cy: height, r: version.is_loss ? 4.5 : 2.5 });
      const title = svg("title", {}, joined(moment(version.time), size(version.size), causeOf(version)));
      node.append(svg("a", { href: address({ file: version.path, at: version.ref }), tabindex: -1 }, title, dot));
    }
  });
  return node;
}

function activityPlot() {
  const midnight = (row) => new Date(row.snapshot.time).setHours(0, 0, 0, 0);
  const days = new Map();
  for (const row of rows) days.set(midnight(row), [...(days.get(midnight(row)) ?? []), row]);
  const [from, to] = [Math.min(...days.keys()), Math.max(...days.keys())];
  const most = Math.max(...[...days.values()].map((each) => each.length));
  const { node, left, right, low, y } = plotFrame("Snapshots on each day", from, to, String(most));
  const step = (right - left) / ((to - from) / 864e5 + 1);
  for (const [time, ofDay] of days) {
    const [loss, top] = [ofDay.find((row) => row.lost), y(ofDay.length / most)];
    const bar = svg("rect", { class: loss ? "loss" : "", x: left + ((time - from) / 864e5) * step, y: top, width: Math.max(1, step * 0.7), height: low - top, rx: 2 });
    const title = svg("title", {}, joined(day(time), count(ofDay.length, "snapshot")));
    node.append(svg("a", { href: address({ view: "", row: (loss ?? ofDay[0]).snapshot.short_id }), tabindex: -1 }, title, bar));
  }
  return days.size > 1 && node;
}

// The right pane.

function lossAlert(lost, when) {
  const what = lost.is_deleted ? " was deleted" : " lost most of its text";
  const name = files.has(lost.path) ? fileLink(lost.path) : lost.path;
  if (!lost.command) return el("p.soft", el("strong", name), what, when, ". It has come back since.");
  return el("div.alert", el("p", el("strong", name), what, when, "."), commandLine("Bring the last full copy back", lost.command));
}

function overview() {
  const inGroup = (group) => rows.filter((row) => groupOf(row) === group).length;
  const tiles = [[inGroup("turn"), "turn"], [inGroup("command"), "command"], [inGroup("checkpoint"), "checkpoint"], [files.size, "file"]];
  const alerts = rows.flatMap((row) => (row.lost ?? []).map((lost) => [lost, [", in ", rowLink(row, joined(titleOf(row), moment(row.snapshot.time)))]]));
  const withheld = [...files].filter(([, versions]) => versions[0].change.left_out === "tokens").map(([path]) => path);
  return [
    el("h1", data.path ? `History of ${data.path}` : "What happened here"),
    el("p.facts", joined(data.since && `Since ${moment(data.since)}`, `As of ${moment(data.made)}`)),
    el("div.tiles", tiles.map(([number, noun]) => el("div.tile", el("strong", number.toLocaleString()), el("span.soft", number === 1 ? noun : `${noun}s`)))),
    rows.length && activityPlot(),
    alerts.length && [el("h2", "Losses"), inParts(alerts, ([lost, when]) => lossAlert(lost, when), 5)],
    withheld.length && el("p.soft", `This page leaves out the text of files that often hold tokens: ${withheld.join(", ")}.`),
    el("p.soft", "Keys: ", el("kbd", "j"), " and ", el("kbd", "k"), " go down and up the list, and ", el("kbd", "/"), " searches."),
  ];
}

function rowView(row) {
  const { time, agent, session, branch, commit, short_id, message, command, reversed_by } = row.snapshot;
  const found = row.versions.filter((each) => each.by === "edit");
  const merged = new Set(row.merges?.map((merge) => merge.note.path));
  const made = (row.overall ?? row.versions).filter((each) => each.by === "command" && !merged.has(each.path));
  const merges = [...(row.merges ?? [])].sort((a, b) => (b.note.action === "conflict") - (a.note.action === "conflict"));
  const section = (title, content) => content.length && [el("h2", title), content];
  return [
    el("h1", titleOf(row)),
    el("p.facts", joined(moment(time), session && `${agent}, session ${session.slice(0, 8)}`, branch && `on ${branch}`, commit?.slice(0, 7), short_id), tagsOf(row)),
    [message, command.join(" ")].map((text) => text && !titleOf(row).includes(text) && el("p", text)),
    row.reason && el("p", `It was rolled back, because ${row.reason}`),
    reversed_by && el("p", `${reversed_by.slice(-8)} has since taken it back.`),
    row.remarks?.map((remark) => el("p", remark)),
    row.lost?.map((lost) => lossAlert(lost)),
    row.command && commandLine("Take all of it back", row.command),
    section("Your edits and upstream's", inParts(merges, (merge, at) => mergeCard(merge, at, row), 50)),
    section(row.reason ? "What it had done" : merged.size ? "Other files" : "What it changed", fileCards(made, merged.size ? 0 : 6)),
    row.overall && !row.reason && section("Step by step", fileCards(row.versions, 0)),
    section(made.length || merged.size ? "New or edited before it ran" : "Changed since the snapshot before", fileCards(found, made.length || merged.size ? 0 : 6)),
    row.files_left_out && el("p.soft", `There is no room for ${count(row.files_left_out, "more file")}. To list them: spk-snap show ${short_id}`),
    !row.versions.length && el("p.soft", "No file changed."),
  ];
}

function fileView(path) {
  const versions = files.get(path);
  const chosen = versions.findIndex((each) => each.ref === view.at);
  const build = (version, at) => {
    const headings = [...new Set(headingsOf(version.change, path).filter(Boolean))];
    const about = joined(moment(version.time), version.row.snapshot.branch, size(version.size), headings.length && `in “${headings.slice(0, 2).join("”, “")}”`);
    const node = versionCard(version, rowLink(version.row, causeOf(version)), { about, isOpen: at < 5 || at === chosen || version.is_loss });
    node.classList.toggle("chosen", at === chosen);
    return node;
  };
  return [
    el("h1", shortName(path)),
    el("p.facts", joined(path, count(versions.length, "version"))),
    versions.length > 1 && sizePlot(versions),
    inParts(versions, build, 100, Math.max(100, chosen + 10)),
  ];
}

function searchView(query) {
  const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu");
  const spansIn = (text) => [...text.matchAll(pattern)].map((match) => [match.index, match.index + match[0].length].map((at) => Array.from(text.slice(0, at)).length));
  const matches = (line) => line.search(pattern) >= 0;
  const found = [];
  for (const version of rows.filter(passesFilters).flatMap((row) => [...row.versions].reverse())) {
    const sides = { old: textOf(version.change.old), new: textOf(version.change.new) };
    const hits = [];
    for (const [start, end, newStart, newEnd] of version.change.hunks ?? []) {
      for (let at = start; at < end; at++) if (matches(sides.old[at])) hits.push(["old", at, sides.old[at]]);
      for (let at = newStart; at < newEnd; at++) if (matches(sides.new[at])) hits.push(["new", at, sides.new[at]]);
    }
    if (hits.length) found.push([version, hits]);
  }
  const build = ([version, hits]) => {
    const hit = (at) => lineNode(...hits[at], spansIn(hits[at][2]), "mark");
    return versionCard(version, fileLink(version.path, version.ref), {
      about: joined(causeOf(version), moment(version.time)),
      isOpen: true,
      wantsEarlier: hits.every(([side]) => side === "old"),
      body: () => el("div.diff", folded(0, hits.length, 6, 0, "more line", hit)),
    });
  };
  const summary = found.length ? `${count(found.length, "version")} added or removed a line with this text.` : "No version on this page added or removed a line with this text.";
  return [el("h1", `“${query}”`), el("p.facts", summary), inParts(found, build, 30)];
}

// The left pane.

function passesFilters(row) {
  const { agent, branch } = row.snapshot;
  const inGroup = !view.kind || (view.kind === "loss" ? row.lost : groupOf(row) === view.kind);
  return inGroup && (!view.agent || agent === view.agent) && (!view.branch || branch === view.branch);
}

function filter(key, everything, choices) {
  const node = el("select", [["", everything], ...choices].map(([value, text]) => Object.assign(el("option", text), { value })));
  node.setAttribute("aria-label", `Filter by ${key}`);
  node.id = `by-${key}`;
  node.value = view[key] ?? "";
  node.onchange = () => (location.hash = address({ [key]: node.value }));
  return choices.length && node;
}

function item(key, changes, dot, name, corner, about, numbers) {
  const node = link("a.item", { q: "", at: "", ...changes }, el(`span.dot.${dot}`), el("span.name", name), el("time", corner), el("span.about", about), numbers);
  node.dataset.key = key;
  return node;
}

// Makes a heading whenever its text differs from the last.
function headings() {
  let last;
  return (text) => text !== last && el("h2", (last = text));
}

function timelineList() {
  const values = (key) => [...new Set(rows.map((row) => row.snapshot[key]).filter(Boolean))].sort().map((value) => [value, value]);
  const [shown, heading] = [rows.filter(passesFilters), headings()];
  const build = (row) => {
    const { short_id, time, branch } = row.snapshot;
    const made = (row.overall ?? row.versions).filter((each) => each.by === "command");
    const versions = made.length ? made : row.versions;
    const paths = [...new Set(versions.map((each) => each.path))];
    const about = joined(paths.length > 2 ? count(paths.length, "file") : paths.map(shortName).join(", ") || "no change", branch);
    return [heading(day(time)), item(short_id, { view: "", row: short_id }, row.lost ? "loss" : groupOf(row), [el("span", titleOf(row)), tagsOf(row)], clock(time), about, counts(versions))];
  };
  return [
    el("p.narrow", link("a.link", { view: "overview", row: "" }, "Overview of this history ›")),
    el("div.filters", filter("kind", "All kinds", Object.entries(GROUPS)), filter("agent", "All agents", values("agent")), filter("branch", "All branches", values("branch"))),
    inParts(shown, build, 200, Math.max(200, shown.findIndex((row) => row.snapshot.short_id === view.row) + 20)),
    !shown.length && el("p.soft", rows.length ? "Nothing fits these filters." : "Nothing changed in this time."),
  ];
}

function fileList() {
  const isChanged = (path) => files.get(path).length > 1 || files.get(path)[0].action !== "added";
  const paths = [...files.keys()].sort((a, b) => isChanged(b) - isChanged(a) || files.get(b).length - files.get(a).length || (a < b ? -1 : 1));
  const heading = headings();
  const build = (path) => {
    const versions = files.get(path);
    const hasLoss = versions.some((each) => each.is_loss);
    const name = [el("span", shortName(path)), hasLoss && tag("loss", "lost text"), versions[0].action === "removed" && tag("removed")];
    const numbers = el("span.counts.soft", count(versions.length, "version"));
    return [heading(isChanged(path) ? "Changed most often" : "Saved once"), item(path, { file: path }, hasLoss ? "loss" : "edit", name, shortDay(versions[0].time), path, numbers)];
  };
  return inParts(paths, build, 200, Math.max(200, paths.indexOf(view.file) + 20));
}

// The view.

let view = {};
let listed;

function address(changes) {
  return `#${new URLSearchParams(Object.entries({ ...view, ...changes }).filter(([, value]) => value))}`;
}

function show() {
  view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const inFiles = view.view === "files";
  const row = !inFiles && rows.find((each) => each.snapshot.short_id === view.row);
  // An address cannot hold every byte that a name can.
  const file = inFiles && [...files.keys()].find((path) => new URLSearchParams({ path }).get("path") === view.file);
  const findItem = () => [...list.querySelectorAll(".item")].find((each) => each.dataset.key === (inFiles ? file : view.row));
  const hasDetail = Boolean(view.q || row || file || view.view === "overview");
  document.body.classList.toggle("has-detail", hasDetail);
  if (search.value !== (view.q ?? "")) search.value = view.q ?? "";

  // The list is left alone where it can be, so that it keeps its place and the focus.
  const wanted = JSON.stringify([inFiles, view.kind, view.agent, view.branch]);
  if (wanted !== listed || ((row || file) && !findItem())) {
    const focused = document.activeElement.id;
    const cut = data.history.is_cut && el("p.soft", "This page has room only for the newest part. For older changes: spk-snap browse PATH, or spk-snap log PATH");
    list.replaceChildren(fill(new DocumentFragment(), [cut, inFiles ? fileList() : timelineList()]));
    if (focused) document.getElementById(focused)?.focus();
    listed = wanted;
  }
  for (const node of document.querySelectorAll("[aria-current]")) node.removeAttribute("aria-current");
  document.getElementById(inFiles ? "to-files" : "to-timeline").setAttribute("aria-current", "page");
  findItem()?.setAttribute("aria-current", "true");
  findItem()?.scrollIntoView({ block: "nearest" });

  const back = hasDetail && link("a.link.narrow", { view: inFiles && "files", row: "", file: "", at: "", q: "" }, inFiles ? "‹ Files" : "‹ Timeline");
  const content = view.q ? searchView(view.q) : row ? rowView(row) : file ? fileView(file) : overview();
  detail.replaceChildren(fill(new DocumentFragment(), [back, content]));
  detail.scrollTop = 0;
  detail.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

// A search is one step for the back button, however many letters it takes.
search.addEventListener("input", () => {
  history[view.q ? "replaceState" : "pushState"](null, "", address({ q: search.value }));
  show();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") search.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
  } else if (event.key === "j" || event.key === "k") {
    const items = [...list.querySelectorAll(".item, .more")];
    const at = items.findIndex((each) => each === document.activeElement);
    const next = items[(at < 0 ? items.findIndex((each) => each.hasAttribute("aria-current")) : at) + (event.key === "j" ? 1 : -1)];
    next?.focus();
    next?.click();
  }
});

addEventListener("hashchange", show);
if (!location.href.includes("#") && files.has(data.path)) history.replaceState(null, "", address({ view: "files", file: data.path }));
show();
