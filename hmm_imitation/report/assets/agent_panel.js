// The robot selector, and the selected robot's play, behaviour and reliabilities.

class AgentPanel {
  constructor(replay) {
    this.replay = replay;
    this.buttons = new Map(replay.robots.map((agent) =>
      [agent, createButton({}, () => replay.selectAgent(agent), createSwatch(agent.color), truncateText(agent.name, 24))]));
    replay.getElement("robots").append(...this.buttons.values());
    enableRovingFocus(replay.getElement("robots"));
    this.bars = replay.data.behaviors.map((name) => {
      const bar = createHtml("div", { style: `background:${getCategoryColor(name)}` }), label = createHtml("span", { class: "reliability" });
      replay.getElement("reliabilities").append(createHtml("span", {}, name), createHtml("div", { class: "bar" }, bar), label);
      return { bar, label };
    });
  }

  showAgent(agent, time) {
    for (const [other, button] of this.buttons) button.setAttribute("aria-pressed", other === agent);
    const { plays, intentions } = agent, row = intentions.findRow(time), play = agent.getPlay(time), lines = [];
    if (play && this.replay.data.is_labeled) lines.push(`The recording's own label: ${play}`);
    else if (play) lines.push(`Play: ${play} (probability ${(plays.getValue(plays.findRow(time), 1) / 1000).toFixed(2)})`);
    if (row >= 0) lines.push(`Recognised behaviour: ${agent.getBehavior(time) ?? "none"}`);
    if (!lines.length) lines.push(agent.poses.findRow(time) < 0 ? "Not seen now." : "No play or behaviour now.");
    this.replay.getElement("agent-status").textContent = lines.join("\n");
    this.bars.forEach(({ bar, label }, index) => {
      const reliability = row < 0 ? 0 : intentions.getValue(row, index + 1) / 1000;
      bar.style.width = `${100 * reliability}%`;
      label.textContent = row < 0 ? "\u2013" : reliability.toFixed(2);
    });
  }
}
