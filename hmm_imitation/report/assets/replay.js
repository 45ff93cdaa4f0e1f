// Playback of one recording. All its views show the same slider time.

const TIMELINE_WINDOWS_S = [15, 60, 300], DEFAULT_TIMELINE_WINDOW_S = 60;
const MAX_FRAME_INTERVAL_MS = 200;

class Replay {
  // `onTimeChange(replay)` is called when the user or playback changes the time.
  constructor(section, data, onTimeChange) {
    const elements = new Map();
    this.getElement = (className) => elements.get(className) ?? elements.set(className, section.querySelector(`.${className}`)).get(className);
    this.section = section;
    this.data = data;
    this.onTimeChange = onTimeChange;
    this.timeAxis = new TimeAxis(data.time_axis);
    this.ball = new SampleSeries(data.ball, this.timeAxis);
    this.agents = data.agents.map((agentData) => decodeAgent(agentData, this.timeAxis, data));
    this.robots = this.agents.filter((agent) => agent.team !== "obstacle");
    this.hasField = this.agents.some((agent) => agent.poses.length);
    this.isPlaying = false;
    this.clipEndTime = null; // Playback pauses here.
    this.selectedEventIndex = null; // Highlighted until the user leaves its clip.

    section.classList.toggle("no-field", !this.hasField);
    this.sceneView = this.hasField ? new SceneView(this.getElement("field"), this) : null;
    this.timeline = new Timeline(this.getElement("timeline"), this);
    this.scoreboard = new Scoreboard(this);
    this.eventList = new EventList(this);
    this.agentPanel = new AgentPanel(this);
    this.totalsTable = new TotalsTable(this.getElement("totals"), this);
    this.buildControls();
    this.buildLegends();
    this.buildPatterns();

    const firstKick = data.events.find((event) => event.kind !== "referee");
    const hasActivity = (agent) => agent.intentions.length + agent.plays.length;
    this.selectedAgent = this.findRobot(firstKick?.agent) ?? this.robots.find(hasActivity) ?? this.robots[0];
    this.time = this.findVisibleTime(firstKick?.clip[0] ?? 0, firstKick?.time ?? this.timeAxis.duration);
    this.drawFrame();
    window.addEventListener("resize", () => this.drawFrame());
  }

  buildControls() {
    const slider = this.getElement("slider"), windowSelect = this.getElement("timeline-window"), { duration, stepS } = this.timeAxis;
    slider.max = duration;
    slider.addEventListener("input", () => this.seekTo(slider.valueAsNumber));
    this.getElement("play-button").addEventListener("click", () => this.setPlaying(!this.isPlaying));
    const windows = TIMELINE_WINDOWS_S.filter((seconds) => seconds * 1.5 < duration && seconds > 20 * stepS);
    windowSelect.append(...windows.map((seconds) => new Option(`${seconds} s`, seconds)), new Option("all", duration));
    windowSelect.value = windows.includes(DEFAULT_TIMELINE_WINDOW_S) ? DEFAULT_TIMELINE_WINDOW_S : duration;
    windowSelect.hidden = !windows.length;
    windowSelect.addEventListener("change", () => this.drawFrame());
  }

  buildLegends() {
    const { data } = this;
    for (const [title, names] of [[data.is_labeled ? "labels" : "plays", data.plays], ["behaviours", data.behaviors]]) {
      const legend = createHtml("div", { class: "legend" }, createHtml("span", { class: "muted" }, title), ...names.map(createLegendEntry));
      if (names.length) this.getElement("legends").append(legend);
    }
  }

  buildPatterns() {
    for (const team of TEAM_KEYS.map((key) => this.data.teams[key]).filter(({ patterns }) => patterns.players.length)) {
      new PatternsView(this.getElement("patterns"), { ...team, field: this.data.field }, (clip) => this.playClip(clip));
    }
  }

  findRobot(name) {
    return this.robots.find((agent) => agent.name === name);
  }

  // Return the first time from `startTime` on at which a robot is visible. The ball and the selected
  // robot are waited for too, if they appear by `latestTime`.
  findVisibleTime(startTime, latestTime) {
    const robotTime = Math.min(...this.robots.map((agent) => agent.poses.findNextValidTime(startTime)));
    const optionalTimes = [this.ball, this.selectedAgent?.poses].map((series) => series?.findNextValidTime(startTime));
    return Math.max(Number.isFinite(robotTime) ? robotTime : startTime, ...optionalTimes.filter((time) => time <= latestTime));
  }

  selectAgent(agent) {
    this.selectedAgent = agent;
    this.drawFrame();
  }

  // Leave any clip and show `time`. `direction` is as for `TimeAxis.snapToPlay`.
  seekTo(time, direction = 0) {
    this.clipEndTime = this.selectedEventIndex = null;
    this.setTime(time, direction);
  }

  stepBy(seconds) {
    this.seekTo(this.time + seconds, Math.sign(seconds));
  }

  setTime(time, direction) {
    this.time = this.timeAxis.snapToPlay(time, direction);
    this.drawFrame();
    this.onTimeChange(this);
  }

  playEvent(event, index) {
    this.selectedAgent = this.findRobot(event.agent) ?? this.selectedAgent;
    this.playClip(event.clip, index, event.agent ? event.time : event.clip[0]);
  }

  // Play the event after (`direction` 1) or before (-1) the highlighted one, of the sorted `indices`.
  playAdjacentEvent(indices, direction) {
    const current = this.selectedEventIndex ?? this.eventList.findIndexAt(this.time) + 0.5;
    const index = direction > 0 ? indices.find((other) => other > current) : indices.findLast((other) => other < current);
    if (this.data.events[index]) this.playEvent(this.data.events[index], index);
  }

  playClip([startTime, endTime], eventIndex = null, latestStartTime = startTime) {
    this.clipEndTime = endTime;
    this.selectedEventIndex = eventIndex;
    this.setTime(this.findVisibleTime(startTime, latestStartTime), 1);
    this.setPlaying(this.time < endTime);
    const { top, bottom } = this.getElement("player").getBoundingClientRect();
    if (top < 0 || bottom > window.innerHeight) this.getElement("player").scrollIntoView({ block: "nearest" });
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    this.getElement("play-button").textContent = isPlaying ? "Pause" : "Play";
    cancelAnimationFrame(this.animationId);
    if (!isPlaying) return this.onTimeChange(this);
    if (this.time >= this.timeAxis.duration) this.seekTo(this.findVisibleTime(0, 0));
    else if (this.clipEndTime !== null && this.time >= this.clipEndTime - TIME_TOLERANCE_S) this.seekTo(this.time);
    let previousMs;
    const advanceFrame = (nowMs) => {
      const intervalS = Math.min(nowMs - (previousMs ?? nowMs), MAX_FRAME_INTERVAL_MS) / 1000;
      const endTime = this.clipEndTime ?? this.timeAxis.duration;
      const time = Math.min(this.time + intervalS * this.getElement("speed").value, endTime);
      previousMs = nowMs;
      this.setTime(time, 1);
      if (time >= endTime) this.setPlaying(false);
      else this.animationId = requestAnimationFrame(advanceFrame);
    };
    this.animationId = requestAnimationFrame(advanceFrame);
  }

  drawFrame() {
    const { time, timeAxis } = this, elapsed = timeAxis.toElapsed(time), timeLabel = this.getElement("time");
    this.getElement("slider").value = time;
    this.getElement("slider").setAttribute("aria-valuetext", formatTime(elapsed));
    timeLabel.textContent = formatTime(elapsed);
    timeLabel.title = `t = ${(timeAxis.firstStampS + elapsed).toFixed(2)} s in the recording`;
    this.sceneView?.drawScene(time);
    this.timeline.drawWindow(time, Number(this.getElement("timeline-window").value));
    this.scoreboard.updateStatus(time);
    if (this.selectedAgent) this.agentPanel.showAgent(this.selectedAgent, time);
    this.eventList.highlightRow(this.selectedEventIndex ?? this.eventList.findIndexAt(time));
  }
}
