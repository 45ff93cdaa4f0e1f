// The team model. Its phases are laid out in order of demonstration, in rows of alternating direction.

const PHASE_WIDTH_PX = 200, COLUMN_SPACING_PX = 244, ROW_GAP_PX = 52, ROLE_HEIGHT_PX = 22;
const GRAPH_PADDING_PX = 12;

function buildTeamModel(section, model) {
  if (model.patterns) {
    const team = { patterns: model.patterns, field: model.field, name: "In the recordings that it was learned from", color: "cyan" };
    new PatternsView(section.querySelector(".patterns"), team);
  }
  // The graph is drawn when it is first opened, and again when another number of columns fits.
  const details = section.querySelector(".full-model"), container = section.querySelector(".graph");
  let drawnColumnCount = 0;
  const updateGraph = () => {
    const columnCount = Math.max(Math.round(section.clientWidth / COLUMN_SPACING_PX), 1);
    if (!details.open || columnCount === drawnColumnCount) return;
    drawnColumnCount = columnCount;
    container.replaceChildren(createPhaseGraph(model, columnCount));
  };
  details.addEventListener("toggle", updateGraph);
  window.addEventListener("resize", updateGraph);
  updateGraph();
}

function createPhaseGraph(model, columnCount) {
  const phaseHeight = 30 + ROLE_HEIGHT_PX * model.roles.length, rowSpacing = phaseHeight + ROW_GAP_PX;
  const centers = model.nodes.map((_, index) => {
    const row = Math.floor(index / columnCount), column = row % 2 ? columnCount - 1 - (index % columnCount) : index % columnCount;
    return [(column + 0.5) * COLUMN_SPACING_PX, (row + 0.5) * rowSpacing];
  });
  const marker = createSvg("marker",
    { id: "arrowhead", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 10, markerHeight: 10, markerUnits: "userSpaceOnUse", orient: "auto" },
    createSvg("path", { d: "M0 0L8 4L0 8z", fill: "context-stroke" }));
  const image = createSvg("svg", { role: "img", "aria-label": "The phases of the team model" }, marker);
  const low = [0, 0], high = [columnCount * COLUMN_SPACING_PX, Math.ceil(model.nodes.length / columnCount) * rowSpacing];

  // Return where the ray from a phase's centre to a point leaves the phase's box.
  const intersectBox = ([x, y], [targetX, targetY]) => {
    const dx = targetX - x, dy = targetY - y;
    const fraction = Math.min((PHASE_WIDTH_PX / 2 + 3) / Math.abs(dx), (phaseHeight / 2 + 3) / Math.abs(dy));
    return [x + fraction * dx, y + fraction * dy];
  };
  const edgesByPhase = model.nodes.map(() => []);
  for (const { source, target, label, share } of model.edges) {
    const from = centers[source], to = centers[target], length = Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (!length) continue;
    const isConsecutive = target === source + 1, curvature = isConsecutive ? 0 : Math.min(0.3 * length, rowSpacing) / length;
    const control = [(from[0] + to[0]) / 2 + curvature * (to[1] - from[1]), (from[1] + to[1]) / 2 - curvature * (to[0] - from[0])];
    const start = intersectBox(from, control), end = intersectBox(to, control), percentage = `${Math.round(100 * share)}%`;
    // A quadratic curve stays within its end points and the midpoints of its two tangents.
    for (const axis of [0, 1]) {
      const midpoints = [start, end].map((point) => (point[axis] + control[axis]) / 2);
      low[axis] = Math.min(low[axis], Math.min(...midpoints) - GRAPH_PADDING_PX);
      high[axis] = Math.max(high[axis], Math.max(...midpoints) + GRAPH_PADDING_PX);
    }
    const edge = createSvg("path", {
      class: isConsecutive ? "edge" : "edge jump", d: `M${start}Q${control} ${end}`, "marker-end": "url(#arrowhead)", "stroke-width": 0.6 + 1.4 * share,
    }, createSvg("title", {}, `${label} (${percentage})`));
    for (const phase of [source, target]) edgesByPhase[phase].push(edge);
    image.append(edge);
    if (isConsecutive && share < 0.995) {
      const anchor = from[0] === to[0] ? "start" : "middle";
      image.append(createSvg("text", { x: control[0] + 4, y: control[1] - 7, class: "muted", "text-anchor": anchor }, percentage));
    }
  }

  model.nodes.forEach((node, index) => {
    const box = createPhaseBox(node, index, model.roles, phaseHeight);
    box.setAttribute("transform", `translate(${centers[index][0] - PHASE_WIDTH_PX / 2} ${centers[index][1] - phaseHeight / 2})`);
    for (const [type, isActive] of [["pointerenter", true], ["pointerleave", false]]) {
      box.addEventListener(type, () => edgesByPhase[index].forEach((edge) => edge.classList.toggle("active", isActive)));
    }
    image.append(box);
  });
  image.setAttribute("viewBox", [...low, high[0] - low[0], high[1] - low[1]].join(" "));
  return image;
}

function createPhaseBox({ plays, seconds, is_start: isStart }, index, roles, height) {
  const duration = seconds === null ? "end" : `${Number(seconds.toPrecision(2))} s`;
  const roleRows = plays.map((play, role) => {
    const top = 25 + ROLE_HEIGHT_PX * role;
    return createSvg("g", {},
      createSvg("title", {}, `${roles[role]}: ${play}`),
      createSvg("text", { x: 10, y: top + 13 }, truncateText(roles[role], 12)),
      createSvg("rect", { x: 108, y: top, width: PHASE_WIDTH_PX - 116, height: 18, rx: 4, fill: getCategoryColor(play) }),
      createSvg("text", { x: 113, y: top + 13, style: "fill:white" }, truncateText(play, 10)));
  });
  return createSvg("g", { class: "phase" },
    createSvg("rect", { width: PHASE_WIDTH_PX, height, rx: 8, fill: "white", stroke: isStart ? TEXT_COLOR : "#c6cdd6", "stroke-width": isStart ? 2 : 1 }),
    createSvg("text", { x: 10, y: 17, class: "muted" }, isStart ? "start" : String(index + 1)),
    createSvg("text", { x: PHASE_WIDTH_PX - 10, y: 17, class: "muted", "text-anchor": "end" }, duration),
    ...roleRows);
}
