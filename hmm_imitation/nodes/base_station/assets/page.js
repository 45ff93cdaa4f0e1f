// Polls state.json and draws it. Every string is inserted as text, never as markup.

const POLL_PERIOD_MS = 200;
const REQUEST_TIMEOUT_MS = 2000;
const getElement = (id) => document.getElementById(id);

function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function createShape(tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

function drawField({ field, game, robots, balls, obstacles }) {
  // Positions are given with the attacked goal at +x; the drawing is fixed to the hall.
  const sign = game.goal_attacked === "-x" ? -1 : 1;
  const project = ([x, y]) => [sign * x, -sign * y];
  const createCircle = (point, r, className) => {
    const [cx, cy] = project(point);
    return createShape("circle", { cx, cy, r, class: className });
  };
  const createLine = (start, end, className) => {
    const [[x1, y1], [x2, y2]] = [project(start), project(end)];
    return createShape("line", { x1, y1, x2, y2, class: className });
  };
  const margin = Math.max(field.border, field.goal_depth) + 0.5;
  const [width, height] = [field.length + 2 * margin, field.width + 2 * margin];
  const markings = createShape("g", { "stroke-width": field.line_width });
  markings.append(
    createCircle([0, 0], field.circle_radius - field.line_width / 2, "line"),
    ...field.lines.map((line) => createLine(line.slice(0, 2), line.slice(2), "line")),
    ...[-field.length / 2 - field.goal_depth, field.length / 2].map((x) => {
      const size = { width: field.goal_depth, height: field.goal_width };
      return createShape("rect", { x, y: -field.goal_width / 2, ...size, class: "line" });
    }),
  );
  const shapes = [
    createShape("rect", { x: -width / 2, y: -height / 2, width, height, class: "carpet" }),
    markings,
    createShape("text", { y: -field.width / 2 - 0.4 }, sign > 0 ? "we attack →" : "← we attack"),
    ...obstacles.map((point) => createCircle(point, 0.25, "obstacle")),
  ];
  for (const { name, pose, station, stop_reason } of robots.filter((robot) => robot.pose)) {
    const front = [pose[0] + 0.55 * Math.cos(pose[2]), pose[1] + 0.55 * Math.sin(pose[2])];
    const [x, y] = project(pose);
    if (station) shapes.push(createLine(pose, station, "route"));
    shapes.push(
      createLine(pose, front, "heading"),
      createCircle(pose, 0.3, stop_reason ? "robot standing" : "robot"),
      createShape("text", { x, y: y - 0.6 }, name),
    );
  }
  if (balls.length) shapes.push(createCircle(balls[0], 0.18, "ball"));
  getElement("field").setAttribute("viewBox", [-width / 2, -height / 2, width, height].join(" "));
  getElement("field").replaceChildren(...shapes);
}

function createRobotRow(robot) {
  const texts = [robot.name, robot.number, robot.role, robot.play, robot.tactic];
  const warnings = robot.warnings.map((text) => createElement("div", "warning", text));
  return createElement(
    "tr",
    robot.stop_reason ? "standing" : "",
    ...texts.map((text) => createElement("td", "", text)),
    createElement("td", "", robot.stop_reason || "driving", ...warnings),
  );
}

function drawState(state) {
  const { playing, phase, restart, restart_team, goal_attacked } = state.game;
  const owner = { teammate: " for us", opponent: " for the opponents" }[restart_team] ?? "";
  const detail = restart ? `: ${restart.replace("_", " ")}${owner}` : "";
  const phaseText = playing ? (phase || "play") + detail : "stopped";
  const texts = { ...state.texts, phase: phaseText, goal: goal_attacked };
  for (const [id, text] of Object.entries(texts)) getElement(id).textContent = text;
  getElement("phase").classList.toggle("playing", playing);
  getElement("robots").replaceChildren(...state.robots.map(createRobotRow));
  drawField(state);
}

async function fetchState() {
  try {
    const response = await fetch("state.json", { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    return await response.json();
  } catch {
    return null;
  }
}

async function pollState() {
  const state = await fetchState();
  setTimeout(pollState, POLL_PERIOD_MS);
  getElement("offline").hidden = Boolean(state?.game);
  if (state?.game) drawState(state);
}

pollState();
