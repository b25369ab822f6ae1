// Building blocks and drawings. Data enters the document only as text nodes.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

// Children may be nodes, strings or arrays of them; empty ones are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// `spec` is a tag and its classes: "span.chip.high".
function html(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const attributes = classes.length ? { class: classes.join(" ") } : {};
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

// `draw` makes the content when the fold is first opened, and may be async.
function fold(title, draw) {
  const details = html("details", html("summary", title));
  details.addEventListener("toggle", async () => fill(details, {}, [await draw()]), { once: true });
  return details;
}

const linkTo = (id) => fill(html("a.id"), { href: `#${encodeURIComponent(id)}` }, [id]);
const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const percent = (share) => `${Math.round(100 * (share ?? 0))}%`;
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const functionOf = (frame) => frame?.function || "?";

function positionOf(frame) {
  const name = baseName(frame?.file ?? "");
  return name && frame.line ? `${name}:${frame.line}` : name;
}

function drawHeatMap(groups, matrix) {
  const SIDE = 210,
    MAX_LABELLED = 16,
    MAX_NUMBERED = 8;
  const count = Math.min(groups.length, matrix.length);
  const cell = SIDE / count,
    margin = count <= MAX_LABELLED ? 50 : 0;
  const map = svg("svg", {
    class: "heat",
    viewBox: `${-margin} 0 ${SIDE + margin} ${SIDE}`,
    role: "img",
    "aria-label": "How alike each two groups are, in the same order both ways",
  });
  for (let row = 0; row < count; row++) {
    const y = row * cell,
      middle = y + cell / 2;
    if (margin) map.append(svg("text", { x: -6, y: middle, class: "label" }, groups[row].id));
    for (let column = 0; column < count; column++) {
      const share = matrix[row]?.[column] ?? 0,
        x = column * cell;
      map.append(
        svg(
          "rect",
          {
            x,
            y,
            width: cell * 0.94,
            height: cell * 0.94,
            rx: cell / 12,
            "fill-opacity": 0.06 + 0.94 * share,
            "data-group": groups[row].id,
          },
          svg("title", {}, `${groups[row].id} and ${groups[column].id}: ${percent(share)}`),
        ),
      );
      if (count <= MAX_NUMBERED)
        map.append(
          svg(
            "text",
            { x: x + cell * 0.47, y: middle, class: share > 0.6 ? "value strong" : "value" },
            String(Math.round(100 * share)),
          ),
        );
    }
  }
  return map;
}

// Blocks stand in a column. Steps to the next one are straight; other jumps arc out to the left.
const GRAPH = { width: 640, gutter: 64, pitch: 30, height: 20, nameLength: 24, sourceLength: 54 };

function drawEdge([from, to, hits]) {
  const { gutter, pitch, height } = GRAPH;
  const start = from * pitch + height / 2,
    end = to * pitch + height / 2;
  const reach = Math.min(gutter * 1.25, 22 + 6 * Math.abs(to - from));
  const path =
    to === from + 1
      ? `M${gutter + 24} ${start + height / 2}V${end - height / 2}`
      : `M${gutter} ${start + 5}C${gutter - reach} ${start + 5} ${gutter - reach} ${end - 5} ${gutter} ${end - 5}`;
  const label =
    to === from + 1 &&
    hits > 1 &&
    svg("text", { x: gutter + 32, y: (start + end) / 2, class: "hits" }, `×${hits}`);
  return [
    svg(
      "path",
      { d: path, class: to <= from ? "edge back" : "edge", "marker-end": "url(#arrow)" },
      svg("title", {}, `taken ${plural(hits ?? 1, "time")}`),
    ),
    label,
  ];
}

function drawBlock(frame, index, isFault) {
  const { width, gutter, pitch, height, nameLength, sourceLength } = GRAPH;
  const line = frame?.line ? `:${frame.line}` : "",
    source = frame?.source?.trim() ?? "";
  return svg(
    "g",
    {
      class: isFault ? "block fault" : "block",
      transform: `translate(${gutter} ${index * pitch})`,
    },
    svg("title", {}, `${functionOf(frame)} ${positionOf(frame)}\n${source}`),
    svg("rect", { width: width - gutter - 1, height, rx: 5 }),
    svg(
      "text",
      { x: 8, y: height / 2, class: "name" },
      shorten(functionOf(frame), nameLength - line.length) + line,
    ),
    svg("text", { x: 184, y: height / 2 }, shorten(source, sourceLength)),
  );
}

function drawGraph({ nodes, edges, fault }) {
  const arrow = svg(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 6 6",
      refX: 6,
      refY: 3,
      markerWidth: 5,
      markerHeight: 5,
      orient: "auto",
    },
    svg("path", { d: "M0 0L6 3L0 6z" }),
  );
  const height = (nodes.length - 1) * GRAPH.pitch + GRAPH.height + 2;
  return svg(
    "svg",
    {
      class: "graph",
      viewBox: `0 -1 ${GRAPH.width} ${height}`,
      role: "group",
      "aria-label": "The blocks that ran last before the fault",
    },
    arrow,
    (edges ?? []).map(drawEdge),
    nodes.map((node, i) => drawBlock(node.frame, i, i === fault)),
  );
}

function drawHexRow(offset, bytes, width, deciding, fields) {
  const decides = (at) => deciding.some(([start, length]) => at >= start && at < start + length);
  const feeds = (at) => fields.some((field) => at >= field.offset && at < field.offset + field.length);
  const marked = (text, i) => {
    const shown = feeds(offset + i) ? html("u", text) : text;
    return decides(offset + i) ? html("mark", shown) : shown;
  };
  const letter = (code) => (code >= 0x20 && code < 0x7f ? String.fromCharCode(code) : ".");
  return [
    html("span.muted", offset.toString(16).padStart(6, "0")),
    "  ",
    bytes.map((byte, i) => [marked(byte, i), " "]),
    "   ".repeat(width - bytes.length),
    " ",
    bytes.map((byte, i) => marked(letter(parseInt(byte, 16)), i)),
    "\n",
  ];
}

function drawHexRows({ excerpts, deciding, fields, size }, width) {
  const rows = [];
  let end = 0;
  for (const { offset, hex } of excerpts) {
    const bytes = hex?.match(/../g) ?? [];
    if (offset > end) rows.push("…\n");
    for (let at = 0; at < bytes.length; at += width)
      rows.push(
        drawHexRow(offset + at, bytes.slice(at, at + width), width, deciding ?? [], fields ?? []),
      );
    end = offset + bytes.length;
  }
  return [rows, end < size && "…"];
}

// The style shows the one that fits.
const drawHexDump = (reproducer) =>
  html(
    "div.hex",
    html("pre.wide", drawHexRows(reproducer, 16)),
    html("pre.narrow", drawHexRows(reproducer, 8)),
  );
