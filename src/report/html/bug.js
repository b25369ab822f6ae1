// One bug. What a reader decides by comes first, and the rest is folded.

const LEVELS = ["low", "medium", "high"];
const FRAMES_SHOWN = 8,
  SUSPECTS_SHOWN = 3;
const MARK_CHIPS = { regressed: "span.chip.high", open: "span.chip.low", fixed: "span.chip.good" };
const SIDES = {
  pointer: "The pointer",
  number: "The bad number",
  limit: "The loop's limit",
  size: "The buffer's size",
  free: "The pointer that was freed",
};

const kindOf = (group) => [group.kind, group.access].filter(Boolean).join(" ");
const levelChip = (level) => LEVELS.includes(level) && html(`span.chip.${level}`, level);
const markChips = (group) =>
  group.marks.split(", ").map((mark) => [html(MARK_CHIPS[mark] ?? "span.chip", mark), " "]);

function duration(seconds) {
  const whole = Math.round(seconds),
    two = (value) => String(Math.floor(value)).padStart(2, "0");
  if (whole < 10) return `${seconds.toFixed(1)}s`;
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${two(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h${two((whole / 60) % 60)}m`;
}

const section = (title, ...content) =>
  content.flat(Infinity).some(Boolean) && html("section", html("h3", title), content);
const facts = (...pairs) =>
  html(
    "dl",
    pairs.map(([name, value]) => value && [html("dt", name), html("dd", value)]),
  );
const points = (items) =>
  items?.length > 0 &&
  html(
    "ul",
    items.map((item) => html("li", item)),
  );

// A diagnosis puts the program's names and lines between backticks.
function prose(text) {
  const parts = text.split("`");
  return parts.length % 2 ? parts.map((part, i) => (i % 2 ? html("code", part) : part)) : text;
}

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
      remark && [" ", html("span.remark", remark)],
      frame?.source && html("code.source", frame.source.trim()),
    ),
  );
}

// Those past the first `shown` are folded.
function frameList(items, shown = Infinity) {
  const rest = items?.splice(shown);
  return (
    items?.length > 0 && [
      html("ol.frames", items),
      rest.length > 0 && fold(`${number(rest.length)} more`, () => html("ol.frames", rest)),
    ]
  );
}

const stackList = (frames, shown, depth = 0) =>
  frameList(
    frames?.map((frame, i) =>
      frameItem(frame, `#${i}`, i > 0 && i + 1 === depth && "the bad value comes from here"),
    ),
    Math.max(shown, depth),
  );

function bugHeader(group) {
  const { severity, size, signal, found_after } = group;
  const details = [
    group.access && size && `${group.access} of ${plural(size, "byte")}`,
    signal,
    `${plural(group.input_count ?? 0, "input")} with ${plural(group.stack_count ?? 0, "stack")}`,
    found_after != null && `first found ${duration(found_after)} into the campaign`,
    group.aliases.length > 0 && `formerly ${group.aliases.join(", ")}`,
  ];
  return [
    html("h2", html("span.id", group.id), " ", group.title, " ", markChips(group)),
    html(
      "p.about",
      severity && [levelChip(severity.level), " ", severity.reason, " · "],
      details.filter(Boolean).join(" · "),
    ),
    group.caveat && html(group.state === "fixed" ? "p.notice.good" : "p.notice", group.caveat),
    group.diagnosis?.text && html("p.diagnosis", prose(group.diagnosis.text)),
    group.message && html("code.source.message", group.message),
  ];
}

function accountColumns({ account: { tested, why, confidence, nearest }, builds }) {
  return html(
    "div.columns.account",
    section(
      "What was tested",
      points([
        ...tested.map(({ text, code }) => [text, code && html("code.source.guard", code)]),
        ...(builds ?? []).map(({ name, text }) => ["On the build ", html("code", name), `, ${text}.`]),
      ]),
    ),
    section("Why this is one group", points(confidence ? [...why, confidence] : why)),
    section(
      "How the nearest groups differ",
      points(nearest.map(({ id, title, text }) => [linkTo(id), ` ${title}. `, text])),
    ),
  );
}

function commandBox(command) {
  const code = html("code", command),
    button = html("button", "Copy");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code); // leaves Ctrl-C where there is no clipboard API
    const isCopied = await navigator.clipboard?.writeText(command).then(
      () => true,
      () => false,
    );
    button.textContent = isCopied ? "Copied" : "Press Ctrl-C";
  });
  const needed = new Set(Array.from(command.matchAll(/"\$\{(\w+):\?\}"/g), ([, name]) => name));
  return [
    html("div.command", code, fill(button, { "aria-live": "polite" }, [])),
    needed.size > 0 &&
      html(
        "p.muted.needs",
        "The target needs variables whose values are not in this page. Export them first:",
        Array.from(needed, (name) => [" ", html("code", name)]),
      ),
  ];
}

// The file keeps its suffix, which the target may need.
function downloadLink({ id, download, reproducer }) {
  if (download.absent)
    return html(
      "p.notice.download",
      `The reproducer is not in this page: ${download.absent}. Take it from `,
      html("code", reproducer.path),
      ".",
    );
  download.url ??= URL.createObjectURL(
    new Blob([Uint8Array.from(atob(download.base64), (letter) => letter.charCodeAt(0))], {
      type: "application/octet-stream",
    }),
  );
  const target = { href: download.url, download: `${id}-${baseName(reproducer.path)}` };
  return fill(html("a.button.download"), target, ["Download the reproducer"]);
}

function reproducerSections(group) {
  const { command, size, original_size, original, report, excerpts, deciding, fields } =
    group.reproducer;
  const was = original_size > size && `, reduced from ${number(original_size)}`;
  return [
    section(
      "Reproduce",
      html("p", downloadLink(group), " ", html("span.muted", plural(size ?? 0, "byte"), was)),
      command && !(group.harnesses?.length > 1) && commandBox(command),
      (group.harnesses?.length > 1 ? group.harnesses : []).map((part) => [
        html("p", html("code", part.name), `: ${part.state}, ${plural(part.input_count, "input")}`),
        part.reproducer?.command && commandBox(part.reproducer.command),
      ]),
      facts(
        ["Original", original && html("code", original)],
        ["Full report", report && html("code", report)],
      ),
    ),
    excerpts?.length > 0 &&
      section(
        "The reproducer's bytes",
        drawHexDump(group.reproducer),
        html(
          "ul.legend",
          deciding?.length > 0 &&
            html("li", html("mark", "Marked"), ": changing these stops or alters the failure."),
          fields?.map(({ offset, length, value }) =>
            html(
              "li",
              html("u", `${plural(length, "byte")} at offset ${offset}`),
              `, read as ${value}, feed${length === 1 ? "s" : ""} the bad value.`,
            ),
          ),
        ),
      ),
  ];
}

function stepItem({ frame, what, name, value }) {
  const remark = [name, value].filter((part) => part != null).join(" = ");
  return frameItem(frame, what, remark);
}

// Without a diagnosis there may still be the trail, which is latest first.
function valueSteps({ diagnosis, evidence }) {
  const steps = diagnosis?.steps ?? [];
  if (!steps.length) return frameList(evidence?.trail?.toReversed().map(stepItem));
  return [...Map.groupBy(steps, (step) => step.side)].map(([side, own]) => [
    html("h4", SIDES[side] ?? side),
    frameList(own.map(stepItem)),
  ]);
}

// On a phone, this stands for the graph, whose text would be too small to read.
const blockList = ({ nodes, fault }) =>
  html(
    "div.blocks",
    frameList(nodes.map(({ frame }, i) => frameItem(frame, `${i + 1}.`, i === fault && "the fault"))),
  );

function detailColumns(group, count) {
  const steps = valueSteps(group);
  const suspects = group.suspects?.map(({ frame, reason }, i) =>
    frameItem(frame, `${i + 1}.`, reason),
  );
  const stackTitle = group.outcome === "leak" ? "The leaked block was allocated at" : "Stack";
  const sites = group.sites
    ?.slice(1)
    .map((site) => frameItem(site.frame, plural(site.input_count ?? 0, "input"), site.kind));
  return html(
    "div.columns",
    html(
      "div",
      section("Suspect lines, likeliest first", frameList(suspects, SUSPECTS_SHOWN)),
      section(stackTitle, stackList(group.stack, FRAMES_SHOWN, group.depth ?? 0)),
      section("Freed at", stackList(group.free_stack, 3)),
      section("Allocated at", stackList(group.allocation_stack, 3)),
      section("Also fails at", frameList(sites, FRAMES_SHOWN)),
    ),
    html(
      "div",
      group.reproducer && reproducerSections(group),
      section(
        "More",
        count && inputList(group.id, count, `The group's ${plural(count, "input")}`),
        steps && fold("How the values came about, step by step", () => steps),
        group.graph?.nodes?.length > 0 &&
          fold("The code that ran last, oldest first", () => [
            drawGraph(group.graph),
            blockList(group.graph),
          ]),
      ),
    ),
  );
}

// `count` is the number of inputs that the group has now, if any.
const drawBug = (group, count) => [
  bugHeader(group),
  accountColumns(group),
  detailColumns(group, count),
];
