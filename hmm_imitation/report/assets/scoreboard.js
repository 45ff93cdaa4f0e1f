// The final score, the list of goals, their markers on the slider, and the score at the current time.

class Scoreboard {
  constructor(replay) {
    const { teams, goals, periods } = replay.data;
    this.replay = replay;
    this.hasOpponents = replay.robots.some((agent) => agent.team === "opponent") || goals.some((goal) => goal.team === "opponent");
    this.periodTimes = periods.map((period) => period.time);
    const createTeamLabel = ({ name, color }) => createHtml("span", {}, createSwatch(getDisplayColor(color)), name);
    replay.getElement("score").append(
      createTeamLabel(teams.teammate), " ", createHtml("b", {}, this.formatScore(goals)), " ",
      this.hasOpponents ? createTeamLabel(teams.opponent) : "");
    replay.getElement("score").hidden = !replay.hasField;

    // The goals are no tab stops: the G key and the event list reach them.
    for (const goal of goals) {
      const { event } = goal, { name, color } = teams[goal.team], playGoal = () => replay.playEvent(event, goal.event_index);
      const scorer = event.agent ? ` (${event.agent}${event.outcome === "own_goal" ? ", own goal" : ""})` : "";
      const text = `${formatTime(event.elapsed_s)} ${name}${scorer}`, swatchColor = getDisplayColor(color);
      replay.getElement("goal-list").append(createButton({ tabindex: -1 }, playGoal, createSwatch(swatchColor), text));
      const style = `left:${(100 * event.time) / replay.timeAxis.duration}%;background:${swatchColor}`;
      replay.getElement("goal-markers").append(createButton({ tabindex: -1, title: `Goal: ${text}`, style }, playGoal));
    }
  }

  formatScore(goals) {
    const countGoals = (team, isShootout) => goals.filter((goal) => goal.team === team && goal.is_shootout === isShootout).length;
    const formatPair = (isShootout) => `${countGoals("teammate", isShootout)} : ${countGoals("opponent", isShootout)}`;
    if (!this.hasOpponents) return formatCount(goals.length, "goal");
    return formatPair(false) + (goals.some((goal) => goal.is_shootout) ? ` (penalties ${formatPair(true)})` : "");
  }

  updateStatus(time) {
    const { goals, periods } = this.replay.data, limit = time + TIME_TOLERANCE_S;
    const score = this.hasOpponents ? this.formatScore(goals.filter((goal) => goal.end_time <= limit)) : "";
    const period = periods[findFloorIndex(this.periodTimes, limit)]?.name;
    this.replay.getElement("match-status").textContent = [period, score].filter(Boolean).join(" \u00b7 ");
  }
}
