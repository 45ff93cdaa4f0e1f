// Shared helpers. User text is only ever inserted as text nodes or attribute values, never as markup.

const TEXT_COLOR = "#1b2430", MUTED_COLOR = "#5f6b7a", BORDER_COLOR = "#e1e6ec", BACKGROUND_COLOR = "#f3f5f8";
const DISPLAY_COLORS = new Map(Object.entries({
  blue: "#3d7bff", yellow: "#ffd83d", orange: "#ff8a1f", cyan: "#35d6ee", magenta: "#f562cf", green: "#8bf078",
}));
const categoryColors = new Map(Object.entries({
  approach_ball: "#1f77b4", chase: "#1f77b4", approach_goal: "#2e8b57", dribble: "#2e8b57",
  approach_teammate: "#7e57c2", support: "#7e57c2", pass: "#d9730d", shoot: "#c2364b",
  look_up: "#8c6d46", free_run: "#0e8f9c", unknown: "#8a94a0",
}));
let generatedColorCount = 0;
const TEAM_KEYS = ["teammate", "opponent"]; // In order of display.

// Return the CSS colour for a colour name of the settings.
const getDisplayColor = (name) => DISPLAY_COLORS.get(name) ?? name;

// Return the page-wide colour of a play, behaviour or series. Generated hues are a golden angle apart.
function getCategoryColor(name) {
  if (!categoryColors.has(name)) {
    const index = generatedColorCount++;
    categoryColors.set(name, `hsl(${(index * 137.5 + 320) % 360} 34% ${index % 2 ? 30 : 46}%)`);
  }
  return categoryColors.get(name);
}

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const createHtml = (tag, attributes = {}, ...children) => populateElement(document.createElement(tag), attributes, children);
const createSvg = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const createSwatch = (color) => createHtml("span", { class: "swatch", style: `background:${color}` });
const createLegendEntry = (name) => createHtml("span", {}, createSwatch(getCategoryColor(name)), name);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const truncateText = (text, maxLength) => (text.length > maxLength ? `${text.slice(0, maxLength - 1)}\u2026` : text);
const formatCount = (count, singular, plural = `${singular}s`) => `${count} ${count === 1 ? singular : plural}`;

function createButton(attributes, onClick, ...children) {
  const button = createHtml("button", { type: "button", ...attributes }, ...children);
  button.addEventListener("click", onClick);
  return button;
}

// Format seconds as m:ss.t.
function formatTime(seconds) {
  const tenths = Math.round(Math.abs(seconds) * 10);
  const secondsText = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return `${seconds < 0 && tenths ? "\u2212" : ""}${Math.floor(tenths / 600)}:${secondsText}`;
}

// Parse seconds, m:ss or h:mm:ss into seconds; NaN if `text` is none of them.
const parseTime = (text) => (text ? text.split(":").reduce((total, part) => 60 * total + Number(part), 0) : NaN);

// Return the index of the last element of `sorted` that is at most `limit`, or -1.
function findFloorIndex(sorted, limit) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// Return about `count` round axis values between `low` and `high`.
function computeTicks(low, high, count) {
  const rawStep = (high - low) / count, magnitude = 10 ** Math.floor(Math.log10(rawStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= rawStep * 0.999);
  const ticks = [];
  for (let i = Math.ceil(low / step - 1e-9); i * step <= high + 1e-9 * step && ticks.length < 50; i++) ticks.push(i * step);
  return ticks;
}

// Resize and clear `canvas`, and return a 2D context whose unit is one CSS pixel.
function resetCanvas(canvas, heightPx) {
  const ratio = window.devicePixelRatio || 1;
  const size = [Math.round(canvas.clientWidth * ratio), Math.round(heightPx * ratio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  canvas.style.height = `${heightPx}px`;
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(ratio, ratio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

// Make the `selector` elements in `container` one tab stop, within which Up, Down, Home and End move.
// Returns a function that moves the tab stop to an element.
function enableRovingFocus(container, selector = "button") {
  const items = [...container.querySelectorAll(selector)];
  let tabStop = items[0];
  for (const item of items) item.tabIndex = item === tabStop ? 0 : -1;
  const setTabStop = (item) => {
    tabStop.tabIndex = -1;
    (tabStop = item).tabIndex = 0;
  };
  container.addEventListener("focusin", (event) => items.includes(event.target) && setTabStop(event.target));
  container.addEventListener("keydown", (event) => {
    const visibleItems = items.filter((item) => !item.closest("[hidden]")), index = visibleItems.indexOf(event.target);
    const nextIndex = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: visibleItems.length - 1 }[event.key];
    if (index < 0 || nextIndex === undefined) return;
    event.preventDefault();
    visibleItems[nextIndex]?.focus();
  });
  return setTabStop;
}
