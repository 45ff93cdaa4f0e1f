// Top view of the field. The teammates attack to the right.

const TRAIL_DURATION_S = 4;
const MAX_FULL_PATH_DURATION_S = 45; // A shorter recording shows every path in full.
const FIELD_MARGIN_FRACTION = 0.055; // Of the field's length, on each side.
const STRIPE_COUNT = 12;
const MAX_DETAILED_LABEL_COUNT = 12; // With more robots, only the selected one's label names its activity.
const PICK_RADIUS_PX = 20, LABEL_HEIGHT_PX = 18;

// A canvas with a field on it, which fills the canvas's CSS width.
class FieldCanvas {
  constructor(canvas, field) {
    this.canvas = canvas;
    this.field = field;
    this.marginM = Math.max(FIELD_MARGIN_FRACTION * field.length, field.goal_depth);
    this.aspectRatio = (field.length + 2 * this.marginM) / (field.width + 1.6 * this.marginM);
    canvas.style.setProperty("--aspect-ratio", this.aspectRatio);
  }

  toPixels([x, y]) {
    return [this.widthPx / 2 + x * this.pixelsPerMeter, this.heightPx / 2 - y * this.pixelsPerMeter];
  }

  // Clear the canvas and draw the empty field.
  drawField(lineWidthPx = 2) {
    const { field } = this;
    this.widthPx = this.canvas.clientWidth;
    this.heightPx = Math.round(this.widthPx / this.aspectRatio);
    const scale = (this.pixelsPerMeter = this.widthPx / (field.length + 2 * this.marginM));
    const context = (this.context = resetCanvas(this.canvas, this.heightPx));
    context.lineCap = context.lineJoin = "round";
    context.fillStyle = "#25714a";
    context.fillRect(0, 0, this.widthPx, this.heightPx);
    for (let stripe = 0; stripe < STRIPE_COUNT; stripe++) {
      const corner = this.toPixels([field.length * (stripe / STRIPE_COUNT - 0.5), field.width / 2]);
      context.fillStyle = stripe % 2 ? "#2b7d52" : "#2f8558";
      context.fillRect(...corner, (field.length * scale) / STRIPE_COUNT + 1, field.width * scale);
    }
    for (const [sign, color] of [[1, field.goal_color], [-1, field.own_goal_color]]) {
      context.fillStyle = getDisplayColor(color);
      const corner = this.toPixels([(sign * field.length) / 2, field.goal_width / 2]);
      context.fillRect(...corner, sign * Math.max(field.goal_depth * scale, 2 * lineWidthPx), field.goal_width * scale);
    }
    context.beginPath();
    context.arc(...this.toPixels([0, 0]), field.circle_radius * scale, 0, 2 * Math.PI);
    for (const [x0, y0, x1, y1] of field.lines) {
      context.moveTo(...this.toPixels([x0, y0]));
      context.lineTo(...this.toPixels([x1, y1]));
    }
    Object.assign(context, { strokeStyle: "#d5e8dc", lineWidth: lineWidthPx });
    context.stroke();
  }

  drawDisc(pixel, radiusPx, fillStyle, strokeStyle, lineWidth) {
    this.context.beginPath();
    this.context.arc(...pixel, radiusPx, 0, 2 * Math.PI);
    Object.assign(this.context, { fillStyle, strokeStyle, lineWidth });
    this.context.fill();
    this.context.stroke();
  }

  // Draw the first of `texts` that fits on a side of `pixel` without overlapping `occupiedBoxes`, and
  // add its box to them. If none fits, the last one is drawn above.
  drawLabel(texts, [x, y], offsetPx, color, occupiedBoxes) {
    const { context } = this, height = LABEL_HEIGHT_PX;
    const candidates = texts.flatMap((text) => {
      const width = context.measureText(text).width + 12;
      const corners = [
        [x - width / 2, y - offsetPx - height], [x - width / 2, y + offsetPx],
        [x + offsetPx, y - height / 2], [x - offsetPx - width, y - height / 2],
      ];
      return corners.map(([left, top]) =>
        ({ text, width, left: clamp(left, 2, this.widthPx - width - 2), top: clamp(top, 2, this.heightPx - height - 2) }));
    });
    const isFree = ({ left, top, width }) =>
      occupiedBoxes.every((box) => Math.abs(box.top - top) >= height || box.left > left + width || left > box.left + box.width);
    const box = candidates.find(isFree) ?? candidates.at(-4);
    occupiedBoxes.push(box);
    context.beginPath();
    context.roundRect(box.left, box.top, box.width, height, height / 2);
    context.fillStyle = color;
    context.fill();
    context.fillStyle = "white";
    context.fillText(box.text, box.left + 6, box.top + height / 2 + 1);
  }
}

const createMarkerBox = ([x, y]) => ({ left: x - 6, top: y - LABEL_HEIGHT_PX / 2, width: 12 });

// The robots and the ball of a replay at one time.
class SceneView extends FieldCanvas {
  constructor(canvas, replay) {
    super(canvas, replay.data.field);
    this.replay = replay;
    canvas.addEventListener("click", (event) => this.selectNearestRobot(event.offsetX, event.offsetY));
  }

  get robotRadiusPx() {
    return Math.max(this.replay.data.robot_radius * this.pixelsPerMeter, 6);
  }

  getPixel(series, time) {
    const position = series.interpolatePosition(time);
    return position && this.toPixels(position);
  }

  selectNearestRobot(x, y) {
    const candidates = this.replay.robots.map((agent) => {
      const pixel = this.getPixel(agent.poses, this.replay.time);
      return { agent, distance: pixel ? Math.hypot(pixel[0] - x, pixel[1] - y) : Infinity };
    });
    const [nearest] = candidates.filter(({ distance }) => distance < PICK_RADIUS_PX).sort((a, b) => a.distance - b.distance);
    if (nearest) this.replay.selectAgent(nearest.agent);
  }

  drawScene(time) {
    const { replay } = this, ballColor = getDisplayColor(this.field.ball_color);
    this.drawField();
    for (const agent of replay.robots) this.drawTrail(agent.poses, time, agent.color);
    this.drawTrail(replay.ball, time, ballColor);
    const pixels = new Map(replay.agents.map((agent) => [agent, this.getPixel(agent.poses, time)]).filter(([, pixel]) => pixel));
    const ballPixel = this.getPixel(replay.ball, time);
    const occupiedBoxes = [...pixels.values(), ballPixel].filter(Boolean).map(createMarkerBox);
    for (const agent of new Set([replay.selectedAgent, ...replay.robots])) {
      if (!pixels.has(agent)) continue;
      const activity = agent.getPlay(time) ?? agent.getBehavior(time), name = truncateText(agent.name, 16);
      const isDetailed = activity && (pixels.size <= MAX_DETAILED_LABEL_COUNT || agent === replay.selectedAgent);
      const texts = [isDetailed ? `${name} \u00b7 ${truncateText(activity, 20)}` : name, name];
      this.drawLabel(texts, pixels.get(agent), this.robotRadiusPx + 8, activity ? getCategoryColor(activity) : "#14181db0", occupiedBoxes);
    }
    for (const [agent, pixel] of pixels) this.drawRobot(agent, pixel, time);
    if (ballPixel) this.drawDisc(ballPixel, Math.max(0.11 * this.pixelsPerMeter, 5.5), ballColor, "white", 1.5);
    this.canvas.setAttribute("aria-label", `The field with ${formatCount(pixels.size, "robot")}${ballPixel ? " and the ball" : ""}`);
  }

  drawTrail(series, time, color) {
    const { context } = this, { timeAxis } = this.replay;
    const strokePath = (startTime, endTime, globalAlpha, lineWidth) => {
      const firstRow = findFloorIndex(series.times, startTime - TIME_TOLERANCE_S) + 1, lastRow = findFloorIndex(series.times, endTime);
      context.beginPath();
      for (let row = firstRow; row <= lastRow; row++) {
        const pixel = this.toPixels(series.getRowPosition(row));
        if (row > firstRow && series.hasSuccessor(row - 1)) context.lineTo(...pixel);
        else context.moveTo(...pixel);
      }
      Object.assign(context, { strokeStyle: color, globalAlpha, lineWidth });
      context.stroke();
      context.globalAlpha = 1;
    };
    if (timeAxis.duration < MAX_FULL_PATH_DURATION_S) strokePath(0, timeAxis.duration, 0.3, 1.5);
    strokePath(Math.max(time - TRAIL_DURATION_S, timeAxis.getIntervalStart(time)), time, 0.85, 2.5);
  }

  drawRobot(agent, [x, y], time) {
    const { context, robotRadiusPx: radius } = this;
    if (agent === this.replay.selectedAgent) this.drawDisc([x, y], radius + 7, "#ffffff30", "#ffffffb0", 1);
    this.drawDisc([x, y], radius, "#14181d", agent.color, 3);
    const headingMrad = agent.poses.getValue(agent.poses.findRow(time), HEADING_COLUMN);
    if (headingMrad === MISSING_VALUE) return;
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + radius * Math.cos(headingMrad / 1000), y - radius * Math.sin(headingMrad / 1000));
    Object.assign(context, { strokeStyle: "white", lineWidth: 2 });
    context.stroke();
  }
}
