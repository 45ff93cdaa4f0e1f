// The list of ball events and referee's calls, with a filter and one highlighted row.

const KICK_VERBS = { pass: "passes", shot: "shoots", kick: "kicks" };
const EVENT_FILTERS = {
  all: () => true,
  ball: (event) => event.kind !== "referee",
  shots: (event) => event.kind === "shot" || event.outcome === "own_goal",
  referee: (event) => event.kind === "referee",
};

function describeEvent({ kind, agent, text }) {
  if (kind === "referee") return text;
  return `${agent} ${KICK_VERBS[kind]}${/^(to|into) /.test(text) ? " " : ", "}${text}`;
}

class EventList {
  constructor(replay) {
    const { events, goals, teams } = replay.data, filterSelect = replay.getElement("event-filter");
    this.replay = replay;
    this.list = replay.getElement("events");
    const goalByIndex = new Map(goals.map((goal) => [goal.event_index, goal]));
    this.items = events.map((event, index) => {
      const goal = goalByIndex.get(index), color = teams[(goal ?? event).team]?.color ?? "transparent";
      const text = `${goal ? `Goal for ${teams[goal.team].name}: ` : ""}${describeEvent(event)}`;
      const button = createButton({}, () => replay.playEvent(event, index),
        createHtml("time", {}, formatTime(event.elapsed_s)), createSwatch(getDisplayColor(color)), createHtml("span", {}, text));
      return createHtml("li", { class: `${event.kind}${goal ? " goal" : ""}` }, button);
    });
    this.list.append(...this.items);
    if (!events.length) this.list.append(createHtml("li", { class: "muted" }, "None were detected."));
    this.setTabStop = enableRovingFocus(this.list);
    if (!events.some(EVENT_FILTERS.referee)) filterSelect.querySelectorAll("[value=ball], [value=referee]").forEach((option) => option.remove());
    filterSelect.addEventListener("change", () => {
      this.applyFilter(EVENT_FILTERS[filterSelect.value]);
      replay.drawFrame();
    });
    this.applyFilter(EVENT_FILTERS.all);
  }

  applyFilter(predicate) {
    const { events } = this.replay.data;
    events.forEach((event, index) => (this.items[index].hidden = !predicate(event)));
    this.visibleIndices = [...events.keys()].filter((index) => !this.items[index].hidden);
    this.visibleTimes = this.visibleIndices.map((index) => events[index].time);
    if (this.visibleIndices.length) this.setTabStop(this.items[this.visibleIndices[0]].firstChild);
  }

  // Return the index of the last visible event at or before `time`, or -1.
  findIndexAt(time) {
    return this.visibleIndices[findFloorIndex(this.visibleTimes, time + TIME_TOLERANCE_S)] ?? -1;
  }

  highlightRow(index) {
    const { list } = this, item = this.items[index];
    if (item === this.highlightedItem) return;
    this.highlightedItem?.classList.remove("current");
    this.highlightedItem = item;
    item?.classList.add("current");
    if (!item || item.hidden) return;
    this.setTabStop(item.firstChild);
    // A row that is partly visible may be under the pointer, so it must not move.
    const top = item.offsetTop - list.scrollTop;
    if (top + item.offsetHeight <= 0 || top >= list.clientHeight) list.scrollTop = item.offsetTop - list.clientHeight / 2;
  }
}
