// The sortable table of totals per robot and team.

const DISTANCE_STEP_S = 0.5; // Shorter steps would add position noise to the distance.

function computeDistance(poses) {
  let distanceM = 0, startRow = 0;
  for (let row = 0; row < poses.length; row++) {
    const isLast = !poses.hasSuccessor(row);
    if (!isLast && poses.times[row] - poses.times[startRow] < DISTANCE_STEP_S) continue;
    const [x0, y0] = poses.getRowPosition(startRow), [x1, y1] = poses.getRowPosition(row);
    distanceM += Math.hypot(x1 - x0, y1 - y0);
    startRow = isLast ? row + 1 : row;
  }
  return distanceM;
}

// Return the seconds covered by the rows of `series` that satisfy `predicate`.
function sumDuration(series, predicate) {
  let seconds = 0;
  for (let row = 0; row < series.length; row++) if (predicate(row)) seconds += series.getEndTime(row) - series.times[row];
  return seconds;
}

// Return [title, columns] pairs. A column's `getValue(agent)` is null where there is no data.
function defineColumnGroups({ data, hasField }) {
  const defineCount = (name, key, hint) => ({ name, hint, decimals: 0, getValue: (agent) => agent.counts[key] });
  const defineMeasure = (name, getValue) => ({ name, decimals: 1, getValue });
  const defineDurations = (key, names) => names.map((name, code) => defineMeasure(name, ({ [key]: series }) =>
    (series.length ? sumDuration(series, (row) => series.getValue(row, 0) === code) : null)));
  const ballColumns = [
    defineCount("passes", "passes", "Passes that a teammate received"),
    defineCount("failed passes", "failed_passes", "Passes that were intercepted, went out or were lost"),
    defineCount("received", "received_passes", "Passes received"),
    defineCount("balls won", "interceptions", "Opponents' passes and kicks intercepted"),
    defineCount("shots", "shots", "Shots, including goals"),
    defineCount("goals", "goals", "Goals"),
    defineMeasure("with ball,\u00a0s", ({ poses }) => sumDuration(poses, (row) => poses.getValue(row, HOLDS_BALL_COLUMN))),
    defineMeasure("driven,\u00a0m", ({ poses }) => computeDistance(poses)),
    defineMeasure("seen,\u00a0s", ({ poses }) => sumDuration(poses, () => true)),
  ];
  return [
    ["", hasField ? ballColumns : []],
    ["seconds in each recognised behaviour", defineDurations("intentions", data.behaviors)],
    [`seconds in each ${data.is_labeled ? "label" : "play"}`, defineDurations("plays", data.plays)],
  ].filter(([, columns]) => columns.length);
}

class TotalsTable {
  constructor(container, replay) {
    const groups = defineColumnGroups(replay);
    this.table = container.querySelector("table");
    this.groupingCheckbox = container.querySelector(".group-by-team");
    this.columns = groups.flatMap(([, columns]) => columns);
    this.rows = replay.robots.map((agent, index) => {
      const values = this.columns.map((column) => column.getValue(agent));
      return { index, values, team: agent.team, element: this.createRow(agent.name, agent.color, values) };
    });
    this.teamRows = (replay.hasField ? TEAM_KEYS : []).flatMap((team) => {
      const { name, color } = replay.data.teams[team], members = this.rows.filter((row) => row.team === team);
      const sums = this.columns.map((_, column) =>
        members.reduce((sum, { values }) => (values[column] === null ? sum : sum + values[column]), null));
      return members.length ? [{ team, element: this.createRow(name, getDisplayColor(color), sums, "team-total") }] : [];
    });
    this.groupingCheckbox.parentElement.hidden = this.teamRows.length < 2;
    this.groupingCheckbox.addEventListener("change", () => this.renderRows());

    // Column -1 is the name. Headings can wrap after each underscore.
    this.headers = [{ name: "robot" }, ...this.columns].map(({ name, hint }, index) =>
      createHtml("th", { scope: "col" }, createButton({ title: hint ?? `Sort by ${name}` }, () => this.sortByColumn(index - 1),
        ...name.split(/(?<=_)/).flatMap((part) => [part, createHtml("wbr")]))));
    this.head = createHtml("thead", {},
      createHtml("tr", {}, createHtml("td"), ...groups.map(([title, columns]) => createHtml("th", { colspan: columns.length }, title))),
      createHtml("tr", {}, ...this.headers));
    enableRovingFocus(this.head);
    this.table.append(this.head);
    this.renderRows();
  }

  createRow(name, color, values, className = "robot-total") {
    const cells = values.map((value, column) =>
      createHtml("td", value ? {} : { class: "zero" }, value?.toFixed(this.columns[column].decimals) ?? "\u2013"));
    return createHtml("tr", { class: className }, createHtml("th", { scope: "row" }, createSwatch(color), name), ...cells);
  }

  // Numbers sort descending first and names ascending; a second click reverses the order.
  sortByColumn(column) {
    const header = this.headers[column + 1], previousOrder = header.getAttribute("aria-sort");
    const isAscending = previousOrder ? previousOrder === "descending" : column < 0;
    for (const other of this.headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
    const getKey = (row) => (column < 0 ? row.index : (row.values[column] ?? -1));
    this.rows.sort((a, b) => (getKey(a) - getKey(b)) * (isAscending ? 1 : -1) || a.index - b.index);
    this.renderRows();
  }

  renderRows() {
    const groups = this.groupingCheckbox.checked && this.teamRows.length
      ? this.teamRows.map((teamRow) => [teamRow, ...this.rows.filter((row) => row.team === teamRow.team)])
      : [this.rows];
    for (const body of [...this.table.tBodies]) body.remove();
    this.table.append(...groups.map((rows) => createHtml("tbody", {}, ...rows.map((row) => row.element))));
  }
}
