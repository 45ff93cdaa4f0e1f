// Page-wide navigation: the URL fragment and keyboard shortcuts.

const FRAGMENT_UPDATE_INTERVAL_MS = 400; // Browsers limit the rate of history updates.

// Keeps `#t=TIME` equal to the displayed time. `&replay=N` selects one of several replays, from 1.
class FragmentLink {
  constructor(replays) {
    this.replays = replays;
    this.timerId = this.pendingReplay = null;
    window.addEventListener("hashchange", () => this.applyFragment());
  }

  applyFragment() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    const elapsed = parseTime(parameters.get("t")), target = this.replays[parameters.get("replay") - 1];
    if (!Number.isFinite(elapsed)) return;
    this.isApplying = true;
    this.pendingReplay = null;
    for (const replay of target ? [target] : this.replays) {
      replay.setPlaying(false);
      replay.seekTo(replay.timeAxis.toSliderTime(elapsed));
    }
    this.isApplying = false;
    if (target && target !== this.replays[0]) target.section.scrollIntoView();
  }

  updateFragment(replay) {
    if (this.isApplying) return;
    this.pendingReplay = replay;
    if (this.timerId === null) this.flushUpdate();
  }

  flushUpdate() {
    const replay = this.pendingReplay;
    this.timerId = this.pendingReplay = null;
    if (!replay) return;
    const suffix = this.replays.length > 1 ? `&replay=${this.replays.indexOf(replay) + 1}` : "";
    history.replaceState(null, "", `#t=${formatTime(replay.timeAxis.toElapsed(replay.time))}${suffix}`);
    this.timerId = setTimeout(() => this.flushUpdate(), FRAGMENT_UPDATE_INTERVAL_MS);
  }
}

// Return the replay that has the focus if it is in the window, or else the one that fills most of it.
function findActiveReplay(replays) {
  const getVisibleHeight = ({ section }) => {
    const { top, bottom } = section.getBoundingClientRect();
    return Math.min(bottom, window.innerHeight) - Math.max(top, 0);
  };
  const visibleReplays = replays.filter((replay) => getVisibleHeight(replay) > 0).sort((a, b) => getVisibleHeight(b) - getVisibleHeight(a));
  return visibleReplays.find(({ section }) => section.contains(document.activeElement)) ?? visibleReplays[0];
}

function handleShortcut(event, replays) {
  const replay = findActiveReplay(replays), { target, shiftKey } = event;
  if (!replay || event.ctrlKey || event.metaKey || event.altKey) return;
  // Space keeps its native function on these controls.
  if (event.key === " " && target.closest("select, summary, thead, [type=checkbox]")) return;
  const stepS = replay.timeAxis.stepS * (shiftKey ? 10 : 1);
  const action = {
    " ": () => replay.setPlaying(!replay.isPlaying),
    arrowleft: () => replay.stepBy(-stepS),
    arrowright: () => replay.stepBy(stepS),
    n: () => replay.playAdjacentEvent(replay.eventList.visibleIndices, 1),
    p: () => replay.playAdjacentEvent(replay.eventList.visibleIndices, -1),
    g: () => replay.playAdjacentEvent(replay.data.goals.map((goal) => goal.event_index), shiftKey ? -1 : 1),
  }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}
