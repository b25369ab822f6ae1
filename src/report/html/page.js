// The page: the list of bugs, the search, and the address. html.c says what the data holds.

const byId = (id) => document.getElementById(id);
const { summary, total, warning, news, bugs, counts } = JSON.parse(byId("data").textContent);
const isSettled = (group) => group.state === "fixed" || Boolean(group.ignored);

// The list

const mostInputs = bugs.reduce((most, group) => Math.max(most, group.input_count ?? 0), 1);

function meter(share) {
  const bar = html("span");
  bar.style.width = percent(share);
  return html("span.meter", bar);
}

function placeCell({ stack, depth }) {
  const caller = depth > 1 && stack?.[depth - 1];
  return [
    html("code.function", functionOf(stack?.[0])),
    " ",
    html("span.muted", positionOf(stack?.[0])),
    caller && [" from ", html("code.function", functionOf(caller))],
  ];
}

// A first click sorts by `order`: 1 rising, -1 falling.
const COLUMNS = [
  { title: "Group", order: 1, key: (group) => group.id, cell: (group) => linkTo(group.id) },
  {
    title: "Inputs",
    order: -1,
    key: (group) => group.input_count ?? 0,
    cell: ({ input_count = 0 }) => [
      html("span.count", number(input_count ?? 0)),
      meter(input_count / mostInputs),
    ],
  },
  {
    title: "Severity",
    order: -1,
    key: (group) => LEVELS.indexOf(group.severity?.level),
    cell: (group) => levelChip(group.severity?.level),
  },
  { title: "Kind", order: 1, key: kindOf, cell: (group) => [kindOf(group), " ", markChips(group)] },
  { title: "Where", order: 1, key: (group) => functionOf(group.stack?.[0]), cell: placeCell },
  bugs.some((group) => group.found_after != null) && {
    title: "First found",
    order: 1,
    key: (group) => group.found_after ?? Infinity,
    cell: ({ found_after }) => found_after != null && duration(found_after),
  },
].filter(Boolean);

function searchText(group) {
  const frames = [...(group.stack ?? []), ...(group.sites ?? []).map((site) => site.frame)];
  return [
    group.id,
    ...group.aliases,
    group.title,
    kindOf(group),
    group.message,
    group.diagnosis?.text,
    group.marks,
    group.severity?.level,
    ...frames.map((frame) => `${frame?.function} ${frame?.file}:${frame?.line}`),
  ]
    .join(" ")
    .toLowerCase();
}

const entries = bugs.map((group) => {
  const row = html(
    isSettled(group) ? "tr.quiet" : "tr",
    COLUMNS.map(({ cell }) => html("td", cell(group))),
  );
  row.dataset.group = group.id;
  return { group, row, text: searchText(group) };
});
let chosen;

function sortBy(column, header) {
  const order = { ascending: -1, descending: 1 }[header.ariaSort] ?? column.order;
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = order > 0 ? "ascending" : "descending";
  entries.sort((a, b) => {
    const x = column.key(a.group),
      y = column.key(b.group);
    return isSettled(a.group) - isSettled(b.group) || order * ((x > y) - (x < y));
  });
  fill(
    byId("list").tBodies[0],
    {},
    entries.map(({ row }) => row),
  );
}

function reveal(id, ...content) {
  byId(id).replaceChildren();
  fill(byId(id), {}, content).hidden = !content.flat(Infinity).some(Boolean);
}

const shownEntries = () => entries.filter(({ row }) => !row.hidden);

// A bug matches by all of the words, or by an input whose name holds the whole text.
async function search() {
  const { runs, unlisted } = await loadNames();
  const text = byId("search").value.trim(),
    words = text.toLowerCase().split(/\s+/);
  const found = text ? findPasted(runs, text) : [],
    owners = new Set(found.map(({ run }) => run.owner));
  for (const entry of entries)
    entry.row.hidden =
      !owners.has(entry.group.id) && !words.every((word) => entry.text.includes(word));
  const shown = shownEntries();
  byId("matches").textContent = text
    ? `${shown.length} of ${plural(entries.length, "bug")} and ${plural(found.length, "input")} match`
    : "";
  byId("list").hidden = !shown.length;
  reveal("found", found.length > 0 && foundList(found), text && unlistedNote(unlisted));
  if (text && shown.length === 1) choose(shown[0]);
  byId("bug").hidden = !shown.length || !byId("bug").children.length;
}

async function openFirstMatch() {
  await search();
  const [first] = shownEntries();
  if (!first) return;
  if (chosen?.row.hidden !== false) choose(first);
  goToBug();
}

// As `igor show` does, this takes the start of an id, or of one that has retired.
function findEntries(name) {
  const holding = (test) => entries.filter(({ group }) => [group.id, ...group.aliases].some(test));
  const exact = holding((id) => id === name);
  return exact.length ? exact : holding((id) => id.startsWith(name));
}

function explainMissing(name, candidates) {
  const id = html("code", name);
  if (candidates.length)
    return ["Several ids start with ", id, ":", candidates.map(({ group }) => [" ", linkTo(group.id)])];
  return [
    "No bug in this report has the id ",
    id,
    ". Merged and fixed bugs keep theirs, so the link may be from another output folder, from a " +
      "later triage, or from one that had not finished.",
  ];
}

function explainMerged(name, { id, aliases }) {
  const former = name && !id.startsWith(name) && aliases.find((alias) => alias.startsWith(name));
  return former && [html("code", former), " was merged into ", linkTo(id), ", shown below."];
}

const addressed = () => location.hash.slice(1).toLowerCase();

function showChosen() {
  const name = addressed(),
    candidates = name ? findEntries(name) : entries.slice(0, 1);
  chosen?.row.removeAttribute("aria-current");
  chosen = candidates.length === 1 ? candidates[0] : undefined;
  if (chosen) chosen.row.ariaCurrent = "true";
  const fate = chosen ? explainMerged(name, chosen.group) : name && explainMissing(name, candidates);
  reveal(
    "bug",
    fate && html("p.notice.fate", fate),
    chosen && drawBug(chosen.group, counts[chosen.group.id]),
  );
}

// On a small screen the bug starts out of sight.
function scrollToBug() {
  const { top } = byId("bug").getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.6) byId("bug").scrollIntoView();
}

function goToBug() {
  byId("bug").focus({ preventScroll: true });
  scrollToBug();
}

function followAddress() {
  showChosen();
  if (addressed()) goToBug();
}

// Unlike a link, this does not scroll. A row of such moves is one step of the browser's history.
function choose(entry) {
  history[history.state?.isMove ? "replaceState" : "pushState"]({ isMove: true }, "", `#${entry.group.id}`);
  showChosen();
}

function step(offset) {
  const shown = shownEntries();
  const next = shown[shown.indexOf(chosen) + offset];
  if (!next) return;
  choose(next);
  next.row.querySelector("a").focus();
}

function onClick({ target }) {
  const id = target.closest("[data-group]")?.dataset.group ?? target.closest("a.id")?.textContent;
  if (id === addressed()) goToBug();
  else if (id) location.hash = id;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("search")) return event.key === "Enter" && openFirstMatch();
  const inList = byId("list").contains(event.target);
  if (event.key === "/") byId("search").focus();
  else if (event.key === "j" || (inList && event.key === "ArrowDown")) step(1);
  else if (event.key === "k" || (inList && event.key === "ArrowUp")) step(-1);
  else return;
  event.preventDefault();
}

function setUpList() {
  for (const column of COLUMNS) {
    const header = html("th", html("button", column.title));
    header.addEventListener("click", () => sortBy(column, header));
    byId("list").tHead.rows[0].append(header);
    if (column.title === "Severity") sortBy(column, header);
  }
  byId("search").addEventListener("focus", loadNames);
  byId("search").addEventListener("input", search);
  byId("list").hidden = !entries.length;
  addEventListener("click", onClick);
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", onKey);
  followAddress();
}

// The rest

const THEME_KEY = "igor-theme";

// A page in a sandbox, as CI services show one, may not touch the storage.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function toggleTheme() {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, root.dataset.theme));
}

function restoreTheme() {
  const theme = withStorage((storage) => storage.getItem(THEME_KEY));
  if (theme) document.documentElement.dataset.theme = theme;
}

function drawSeverities() {
  const open = bugs.filter((group) => !isSettled(group));
  return LEVELS.toReversed().map((level) => {
    const count = open.filter((group) => group.severity?.level === level).length;
    return count > 0 && [html(`span.chip.${level}`, `${number(count)} ${level}`), " "];
  });
}

function drawNotes() {
  const NOTES_SHOWN = 3;
  const notes = (summary.notes ?? []).map((text) => html("p.note", html("b", "Note: "), text));
  const rest = notes.splice(NOTES_SHOWN);
  return [notes, rest.length > 0 && fold(plural(rest.length, "more note"), () => rest)];
}

function drawOthers() {
  const lists = Object.entries(OUTCOMES).map(
    ([name, meaning]) =>
      counts[name] &&
      inputList(name, counts[name], [
        html("b", name),
        `: ${plural(counts[name], "input")} ${meaning}`,
      ]),
  );
  return lists.some(Boolean) && [html("h2", "Inputs without a group"), lists];
}

function setUpSummary() {
  const [headline, others] = total.slice(0, -1).split(". ");
  byId("total").textContent = headline.replace(/\d+/g, (digits) => number(Number(digits)));
  document.title = `igor: ${byId("total").textContent}`;
  reveal("run", html("code", summary.command), others && ` · ${others}`);
  const settings = ["igor", "method", "effort", "seed"].filter((name) => summary[name] != null);
  reveal("settings", settings.map((name) => `${name} ${summary[name]}`).join(" · "));
  reveal(
    "notices",
    [warning, news].map((text) => text && html("p.notice", text)),
    drawNotes(),
  );
  reveal("others", drawOthers());
  const side = summary.side_findings?.map(({ kind, frame, path }) =>
    frameItem(frame, "", `${kind}: ${path}`),
  );
  reveal(
    "side",
    side?.length > 0 && [html("h2", "Other crashes, met while mutating the inputs"), frameList(side)],
  );
  reveal(
    "similarity",
    summary.similarity?.length > 1 &&
      fold("How alike the groups' runs are", () => drawHeatMap(bugs, summary.similarity)),
  );
  reveal("severities", drawSeverities());
  restoreTheme();
  byId("theme").addEventListener("click", toggleTheme);
}

setUpSummary();
setUpList();
