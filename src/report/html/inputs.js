// The inputs' names. There may be hundreds of thousands, so they come last in the page, are searched
// as whole texts, and are drawn a piece at a time. html.c says how they are laid out.

const OUTCOMES = {
  crash: "crashed, but no group is formed yet",
  flaky: "crashed now and then, but no group is formed yet",
  leak: "leaked, but no group is formed yet",
  timeout: "ran out of time",
  oom: "ran out of memory",
  passed: "ended without a crash",
  error: "could not be run",
};

const pageIsRead = new Promise((resolve) =>
  document.readyState === "loading" ? addEventListener("DOMContentLoaded", resolve) : resolve(),
);
let names;

async function loadNames() {
  await pageIsRead;
  return (names ??= JSON.parse(document.getElementById("names").textContent));
}

// Appends {run, start, end} for each line of a run in which the pattern is found.
function addLines(items, run, pattern) {
  pattern.lastIndex = 0;
  while (pattern.lastIndex < run.lines.length && pattern.test(run.lines)) {
    const start = run.lines.lastIndexOf("\n", pattern.lastIndex - 1) + 1,
      end = run.lines.indexOf("\n", start);
    items.push({ run, start, end });
    pattern.lastIndex = end + 1;
  }
}

const ANY_LINE = /[^\n]/g;
const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// The inputs whose name holds the text, in any case; those with just that name come first. Folders
// count only if the text has a slash. A path that finds nothing may be from another machine or
// folder, so then its name alone is tried.
function findInputs(runs, text) {
  const name = baseName(text),
    folder = text.slice(0, text.length - name.length).toLowerCase();
  const pattern = new RegExp((folder && "^") + literal(name), "gim");
  const found = [];
  for (const run of runs) {
    const own = run.folder.toLowerCase();
    if (folder && own.includes(text.toLowerCase())) addLines(found, run, ANY_LINE);
    else if (name && (own.endsWith(folder) || folder.endsWith(`/${own}`)))
      addLines(found, run, pattern);
  }
  if (!found.length && folder && name) return findInputs(runs, name);
  const isExact = ({ start, end }) => end - start === name.length;
  return found.filter(isExact).concat(found.filter((item) => !isExact(item)));
}

// A name may be pasted as a shell or a file manager writes it: in quotes, or with escapes.
function findPasted(runs, text) {
  const found = findInputs(runs, text),
    bare = text.replace(/\\(.)|'([^']*)'|"([^"]*)"/g, "$1$2$3");
  return found.length || bare === text || !bare ? found : findInputs(runs, bare);
}

// Draws `first` items, and more at each press of a button.
function pagedList(items, first, draw) {
  const PAGE = 200;
  const list = html("ul.paths"),
    button = html("button.more");
  const extend = (count) => {
    const from = list.children.length;
    list.append(...items.slice(from, from + count).map(draw));
    const left = items.length - list.children.length;
    button.textContent = `Show more (${number(left)} left)`;
    button.hidden = !left;
  };
  button.addEventListener("click", () => extend(PAGE));
  extend(first);
  return [list, button];
}

function pathText({ run, start, end }) {
  const [name, problem] = run.lines.slice(start, end).split("\t");
  return [html("code", run.folder + name), problem && html("span.muted", ` ${problem}`)];
}

const unlistedNote = (count) =>
  count > 0 &&
  html(
    "p.notice",
    `The page has no room for the names of ${plural(count, "more input")}. `,
    html("code", "igor report --format tsv"),
    " lists them all.",
  );

const inputList = (owner, count, title) =>
  fold(title, async () => {
    const items = [];
    for (const run of (await loadNames()).runs)
      if (run.owner === owner) addLines(items, run, ANY_LINE);
    return [
      pagedList(items, 200, (item) => html("li", pathText(item))),
      unlistedNote(count - items.length),
    ];
  });

function foundList(items) {
  return pagedList(items, 5, (item) =>
    html(
      "li",
      pathText(item),
      " ",
      Object.hasOwn(OUTCOMES, item.run.owner)
        ? html("span.verdict", OUTCOMES[item.run.owner])
        : html("span.verdict", "is in ", linkTo(item.run.owner)),
    ),
  );
}
