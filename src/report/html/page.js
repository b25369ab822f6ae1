// The page: the list of bugs, the chosen bug, and the inputs. html.c says what the data holds.

const byId = (id) => document.getElementById(id);
const { summary, warning, news, groups, unproven, fixed, inputs } = JSON.parse(
  byId("data").textContent,
);
const bugs = [...groups, ...unproven, ...fixed];

const LEVELS = ["low", "medium", "high"];
const FRAMES_SHOWN = 12;
const OUTCOMES = {
  crash: "crashed, but are not grouped yet",
  flaky: "crashed now and then, but are not grouped yet",
  leak: "leaked, but are not grouped yet",
  timeout: "ran out of time",
  oom: "ran out of memory",
  passed: "ended without a crash",
  error: "could not be run",
};

function duration(seconds) {
  const whole = Math.round(seconds),
    two = (number) => String(Math.floor(number)).padStart(2, "0");
  if (whole < 10) return `${seconds.toFixed(1)}s`;
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${two(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h${two((whole / 60) % 60)}m`;
}

const kindOf = (group) => [group.kind, group.access].filter(Boolean).join(" ");
const linkTo = (id) => fill(html("a.id"), { href: `#${encodeURIComponent(id)}` }, [id]);
const levelChip = (level) => LEVELS.includes(level) && html(`span.chip.${level}`, level);
const isFixed = (group) => group.state === "fixed";
const MARK_CHIPS = { regressed: "span.chip.high", open: "span.chip.low", fixed: "span.chip.good" };
const markChips = (group) =>
  group.marks.split(", ").map((mark) => html(MARK_CHIPS[mark] ?? "span.chip", mark));

function meter(share) {
  const bar = html("span");
  bar.style.width = percent(share);
  return html("span.meter", bar);
}

// One bug

const section = (title, ...content) =>
  content.flat().some(Boolean) && html("section", html("h3", title), content);
const facts = (...pairs) =>
  html(
    "dl",
    pairs.map(([name, value]) => value && [html("dt", name), html("dd", value)]),
  );

function frameItem(frame, lead, remark) {
  const position = fill(html("span.muted"), { title: frame?.file ?? "" }, [positionOf(frame)]);
  return html(
    "li",
    html("span.lead", lead),
    html(
      "div",
      html("code.function", functionOf(frame)),
      " ",
      position,
      remark && html("span.remark", remark),
      frame?.source && html("code.source", frame.source.trim()),
    ),
  );
}

const frameList = (items) => items?.length > 0 && html("ol.frames", items);

function stackList(frames, depth) {
  const items = (frames ?? []).map((frame, i) =>
    frameItem(frame, `#${i}`, i > 0 && i + 1 === depth && "the bad value comes from here"),
  );
  const rest = items.splice(FRAMES_SHOWN);
  return [
    frameList(items),
    rest.length > 0 &&
      html("details", html("summary", plural(rest.length, "more frame")), frameList(rest)),
  ];
}

function inputList({ count, listed }, ...title) {
  const details = html("details", html("summary", title));
  details.append(
    html(
      "ul.paths",
      listed.map(({ path, problem }) =>
        html("li", html("code", path), problem && html("span.muted", ` ${problem}`)),
      ),
    ),
  );
  if (count > listed.length)
    details.append(
      html(
        "p.muted",
        `And ${(count - listed.length).toLocaleString("en")} more: `,
        html("code", "igor report --format tsv"),
        " lists them all.",
      ),
    );
  return details;
}

function commandBox(command) {
  const code = html("code", command),
    button = html("button", "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code); // leaves Ctrl-C where there is no clipboard API
    await navigator.clipboard?.writeText(command);
  });
  return html("div.command", code, button);
}

function reproducerSections(reproducer) {
  const { command, confirmed, size, blocks, original_size, original_blocks, excerpts, deciding } =
    reproducer;
  const shrunk = (now, was, noun) =>
    plural(now, noun) + (was && was !== now ? ` (was ${was.toLocaleString("en")})` : "");
  return [
    section(
      "Reproduce",
      command && commandBox(command),
      confirmed === false && html("p.notice", "This input has not crashed the untouched binary."),
      facts(
        ["Size", shrunk(size ?? 0, original_size, "byte")],
        ["Code run", blocks && shrunk(blocks, original_blocks, "block")],
        ["Original", reproducer.original && html("code", reproducer.original)],
        ["Full report", reproducer.report && html("code", reproducer.report)],
      ),
    ),
    excerpts?.length > 0 &&
      section(
        [
          "Input",
          deciding?.length > 0 && html("small", html("mark", "marked"), " bytes decide the crash"),
        ],
        drawHexDump(reproducer),
      ),
    reproducer.fields?.length > 0 &&
      section(
        ["Bytes that feed the bad value", html("small", html("u", "underlined"), " above")],
        html(
          "ul",
          reproducer.fields.map(({ offset, length, value }) =>
            html("li", `${plural(length, "byte")} at offset ${offset}, read as ${value}`),
          ),
        ),
      ),
  ];
}

function evidenceSections({ shared, confidence, reason, related }) {
  return [
    section(
      "Why these inputs are one group",
      shared?.length > 0 &&
        html(
          "ul",
          shared.map((text) => html("li", text)),
        ),
      confidence && facts(["Confidence", [confidence, reason && `: ${reason}`]]),
    ),
    section(
      "Related groups",
      related?.length > 0 &&
        html(
          "ul",
          related.map(({ id, similarity, difference }) =>
            html(
              "li",
              linkTo(id),
              ` ${percent(similarity)} alike`,
              difference && `: ${difference}`,
            ),
          ),
        ),
    ),
  ];
}

function guardText({ frame, condition, stopped, inputs, passing }) {
  return html(
    "p",
    `Guard in ${frame.function}${frame.line ? `, line ${frame.line}` : ""}: `,
    html("code", condition),
    `. It held before the fault in ${stopped} of ${inputs} inputs of this bug, and in none of ` +
      `${passing} passing inputs. A guard is a lead, not a reviewed fix.`,
  );
}

function bugHeader(group) {
  const { severity, size, signal, found_after } = group;
  return [
    html("h2", html("span.id", group.id), " ", group.title, " ", markChips(group)),
    group.caveat && html("p.notice", group.caveat),
    group.diagnosis && html("p", group.diagnosis.text),
    group.guard && guardText(group.guard),
    facts(
      [
        "Kind",
        [
          kindOf(group),
          group.access && size && ` of ${plural(size, "byte")}`,
          signal && ` (${signal})`,
        ],
      ],
      ["Message", group.message && html("code", group.message)],
      ["Severity", severity && [levelChip(severity.level), " ", severity.reason]],
      [
        "Inputs",
        `${(group.input_count ?? 0).toLocaleString("en")}, with ${plural(group.stack_count ?? 0, "distinct stack")}`,
      ],
      ["Builds", group.builds?.map(({ name, text }) => html("div", html("code", name), `: ${text}`))],
      ["First found", found_after != null && `${duration(found_after)} into the campaign`],
      ["Former ids", group.aliases.length > 0 && html("code", group.aliases.join(", "))],
    ),
  ];
}

function bugColumns(group) {
  const own = inputs[group.id];
  return html(
    "div.columns",
    html(
      "div",
      section("Stack", stackList(group.stack, group.depth)),
      section("Freed at", stackList(group.free_stack)),
      section("Allocated at", stackList(group.allocation_stack)),
      section(
        "Also crashes at",
        frameList(
          group.sites
            ?.slice(1)
            .map((site) =>
              frameItem(site.frame, plural(site.input_count ?? 0, "input"), site.kind),
            ),
        ),
      ),
      section(
        ["Suspect lines", html("small", "likeliest first")],
        frameList(
          group.suspects?.map((suspect) =>
            frameItem(suspect.frame, (suspect.score ?? 0).toFixed(2), suspect.reason),
          ),
        ),
      ),
      section(
        ["Way of the bad value", html("small", "latest first")],
        frameList(group.evidence?.trail?.map((step) => frameItem(step.frame, step.what))),
      ),
      evidenceSections(group.evidence ?? {}),
    ),
    html(
      "div",
      group.reproducer && reproducerSections(group.reproducer),
      group.graph?.nodes?.length > 0 &&
        section(
          ["Control flow near the fault", html("small", "oldest first")],
          drawGraph(group.graph),
        ),
      own && section("Inputs", inputList(own, plural(own.count, "file"))),
    ),
  );
}

// The list

const mostInputs = bugs.reduce((most, group) => Math.max(most, group.input_count ?? 0), 1);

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
      html("span.count", (input_count ?? 0).toLocaleString("en")),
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
    group.marks,
    group.severity?.level,
    ...frames.map((frame) => `${frame?.function} ${frame?.file}:${frame?.line}`),
  ]
    .join(" ")
    .toLowerCase();
}

const entries = bugs.map((group) => {
  const row = html(
    group.ignored || isFixed(group) ? "tr.quiet" : "tr",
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
    return isFixed(a.group) - isFixed(b.group) || order * ((x > y) - (x < y));
  });
  fill(
    byId("list").tBodies[0],
    {},
    entries.map(({ row }) => row),
  );
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  for (const { row, text } of entries) row.hidden = !words.every((word) => text.includes(word));
  const shown = entries.filter(({ row }) => !row.hidden).length;
  byId("matches").textContent = shown < entries.length ? `${shown} of ${entries.length} match` : "";
}

function showChosen() {
  chosen?.row.removeAttribute("aria-current");
  const id = location.hash.slice(1);
  chosen =
    entries.find(({ group }) => group.id === id) ??
    entries.find(({ group }) => group.aliases.includes(id)) ??
    entries[0];
  if (!chosen) return;
  chosen.row.ariaCurrent = "true";
  byId("bug").replaceChildren(html("div", bugHeader(chosen.group), bugColumns(chosen.group)));
  byId("bug").hidden = false;
}

function step(offset) {
  const shown = entries.filter(({ row }) => !row.hidden);
  const next = shown[shown.indexOf(chosen) + offset];
  if (!next) return;
  location.replace(`#${next.group.id}`);
  showChosen();
  next.row.querySelector("a").focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("search")) return;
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
    if (column.title === "Inputs") sortBy(column, header);
  }
  byId("search").addEventListener("input", search);
  byId("overview").addEventListener("click", ({ target }) => {
    const id = target.closest("[data-group]")?.dataset.group;
    if (id) location.hash = id;
  });
  addEventListener("hashchange", showChosen);
  addEventListener("keydown", onKey);
  showChosen();
}

// The rest

function reveal(id, ...content) {
  if (content.flat().some(Boolean)) fill(byId(id), {}, content).hidden = false;
}

function toggleTheme() {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
}

function setUpSummary() {
  const total = Object.values(inputs).reduce((sum, { count }) => sum + count, 0);
  byId("total").textContent = `${plural(groups.length, "group")} from ${plural(total, "input")}`;
  document.title = `igor: ${byId("total").textContent}`;
  const settings = ["method", "effort", "seed", "igor"].filter((name) => summary[name] != null);
  fill(byId("run"), {}, [
    html("code", summary.command),
    settings.map((name) => ` · ${name} ${summary[name]}`),
  ]);
  reveal(
    "notices",
    [warning, news, ...(summary.notes ?? [])].map((text) => text && html("p.notice", text)),
  );
  reveal(
    "similarity",
    groups.length > 1 && summary.similarity?.length > 1 && drawHeatMap(groups, summary.similarity),
  );
  reveal(
    "others",
    Object.entries(OUTCOMES).map(
      ([name, meaning]) =>
        inputs[name] &&
        inputList(
          inputs[name],
          html("strong", name),
          ` ${plural(inputs[name].count, "input")} `,
          html("span.muted", meaning),
        ),
    ),
  );
  reveal(
    "side",
    frameList(summary.side_findings?.map(({ kind, frame, path }) => frameItem(frame, kind, path))),
  );
  byId("theme").addEventListener("click", toggleTheme);
}

setUpSummary();
setUpList();
