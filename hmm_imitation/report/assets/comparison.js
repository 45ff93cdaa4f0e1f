// A performance drawn over its demonstration. Positions are in m, in the field frame.

const SHOWN_COLOR = "#ffffff", KICK_MARKER_RADIUS_PX = 9;

// Interpolate the rows of `values` linearly at `time`; constant beyond both ends.
function interpolateRow(times, values, time) {
  const index = clamp(findFloorIndex(times, time), 0, times.length - 1), next = Math.min(index + 1, times.length - 1);
  const fraction = clamp((time - times[index]) / (times[next] - times[index] || 1), 0, 1);
  return values[index].map((value, axis) => value + fraction * (values[next][axis] - value));
}

class ComparisonView extends FieldCanvas {
  constructor(section, data) {
    super(section.querySelector("canvas"), data.field);
    this.data = data;
    this.slider = section.querySelector("input");
    this.clock = section.querySelector("output");
    this.slider.max = data.played.times.at(-1);
    this.slider.value = data.played.kicks[0]?.time ?? 0;
    this.slider.addEventListener("input", () => this.drawComparison());
    section.querySelectorAll("button[data-time]").forEach((button) => button.addEventListener("click", () => {
      this.slider.value = button.dataset.time;
      this.drawComparison();
    }));
    window.addEventListener("resize", () => this.drawComparison());
    this.drawComparison();
  }

  drawComparison() {
    const { played, shown, alignment } = this.data, time = this.slider.valueAsNumber;
    const [shownTime] = interpolateRow(alignment.played, alignment.shown.map((value) => [value]), time);
    this.drawField();
    this.drawPaths(shown, true);
    this.drawPaths(played, false);
    played.kicks.slice(0, shown.kicks.length).forEach((kick, index) =>
      this.strokePath([kick.position, shown.kicks[index].position], TEXT_COLOR, 1.5));
    this.drawObjects(shown, shownTime, true);
    this.drawObjects(played, time, false);
    this.drawKicks(shown, true);
    this.drawKicks(played, false);
    this.clock.value = `played ${formatTime(time)}, shown ${formatTime(shownTime)}`;
  }

  getRobotColor(robot) {
    return getDisplayColor(this.data.team_colors[robot.team] ?? "gray");
  }

  strokePath(positions, strokeStyle, lineWidth, dash = []) {
    const { context } = this;
    context.beginPath();
    for (const position of positions) context.lineTo(...this.toPixels(position));
    Object.assign(context, { strokeStyle, lineWidth });
    context.setLineDash(dash);
    context.stroke();
    context.setLineDash([]);
  }

  drawPaths(attack, isShown) {
    const dash = isShown ? [3, 7] : [];
    this.context.globalAlpha = 0.55;
    for (const robot of attack.robots) this.strokePath(robot.positions, isShown ? SHOWN_COLOR : this.getRobotColor(robot), 1.5, dash);
    this.context.globalAlpha = 1;
    this.strokePath(attack.ball, isShown ? SHOWN_COLOR : getDisplayColor(this.field.ball_color), 3, dash);
  }

  drawObjects(attack, time, isShown) {
    const getPixel = (positions) => this.toPixels(interpolateRow(attack.times, positions, time));
    const radiusPx = Math.max(this.data.robot_radius * this.pixelsPerMeter, 6), occupiedBoxes = [];
    for (const robot of attack.robots) {
      const pixel = getPixel(robot.positions);
      this.drawDisc(pixel, radiusPx, isShown ? "#ffffff30" : "#14181d", isShown ? SHOWN_COLOR : this.getRobotColor(robot), isShown ? 1.5 : 3);
      if (!isShown) this.drawLabel([truncateText(robot.name, 16)], pixel, radiusPx + 4, "#14181db0", occupiedBoxes);
    }
    this.drawDisc(getPixel(attack.ball), 5.5, isShown ? "#ffffff60" : getDisplayColor(this.field.ball_color), "white", 1.5);
  }

  drawKicks(attack, isShown) {
    const { context } = this;
    context.textAlign = "center";
    attack.kicks.forEach((kick, index) => {
      const [x, y] = this.toPixels(kick.position);
      this.drawDisc([x, y], KICK_MARKER_RADIUS_PX, isShown ? SHOWN_COLOR : getDisplayColor(this.field.ball_color), TEXT_COLOR, 1);
      context.fillStyle = TEXT_COLOR;
      context.fillText(index + 1, x, y + 1);
    });
    for (const foul of attack.fouls) {
      const [x, y] = this.toPixels(foul.position);
      this.drawDisc([x, y], KICK_MARKER_RADIUS_PX, "#c2364b", "white", 1.5);
      context.fillStyle = "white";
      context.fillText("!", x, y + 1);
    }
    context.textAlign = "start";
  }
}
