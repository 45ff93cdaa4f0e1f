// A time axis, the selected robot's reliabilities, and a lane for each robot's plays and behaviours.

const LANE_HEIGHT_PX = 21, PLOT_HEIGHT_PX = 84, AXIS_HEIGHT_PX = 20;
const MAX_LANE_COUNT = 64, MAX_PLOT_POINT_COUNT = 2000;

class Timeline {
  constructor(canvas, replay) {
    const { data } = replay;
    this.canvas = canvas;
    this.replay = replay;
    this.startTime = 0;
    this.lanesTopPx = AXIS_HEIGHT_PX + (data.behaviors.length ? PLOT_HEIGHT_PX + 8 : 0);
    const lanes = replay.robots.flatMap((agent) => [
      { agent, kind: data.is_labeled ? "label" : "play", series: agent.plays, names: data.plays },
      { agent, kind: "behaviour", series: agent.intentions, names: data.behaviors },
    ]);
    const longestLanes = new Set(lanes.toSorted((a, b) => b.series.length - a.series.length).slice(0, MAX_LANE_COUNT));
    this.lanes = lanes
      .filter((lane) => lane.series.length && longestLanes.has(lane))
      .map((lane) => ({ ...lane, segments: lane.series.computeSegments(lane.names) }));
    canvas.addEventListener("pointerdown", (event) => {
      const lane = this.lanes[Math.floor((event.offsetY - this.lanesTopPx) / LANE_HEIGHT_PX)];
      if (lane) replay.selectAgent(lane.agent);
      this.seekToPointer(event);
    });
    canvas.addEventListener("pointermove", (event) => event.buttons === 1 && this.seekToPointer(event));
  }

  seekToPointer({ offsetX }) {
    if (offsetX >= this.leftPx) this.replay.seekTo(this.startTime + (offsetX - this.leftPx) / this.pixelsPerSecond);
  }

  toPixel(time) {
    return this.leftPx + (time - this.startTime) * this.pixelsPerSecond;
  }

  drawWindow(time, windowS) {
    const { timeAxis, data, selectedAgent } = this.replay, width = this.canvas.clientWidth;
    // The window scrolls only when the cursor leaves it, so that a click does not move its target.
    if (time < this.startTime || time > this.startTime + windowS) this.startTime = time - 0.1 * windowS;
    this.startTime = clamp(this.startTime, 0, timeAxis.duration - windowS);
    this.endTime = this.startTime + windowS;
    this.leftPx = Math.min(170, width * 0.3);
    this.pixelsPerSecond = (width - this.leftPx - 1) / windowS;
    const height = this.lanesTopPx + this.lanes.length * LANE_HEIGHT_PX, context = resetCanvas(this.canvas, height);
    const getLaneTop = (index) => this.lanesTopPx + index * LANE_HEIGHT_PX;
    const hasPlot = data.behaviors.length > 0 && selectedAgent !== undefined;

    this.lanes.forEach((lane, index) => this.drawRowLabel(context, lane.agent, lane.kind, getLaneTop(index + 0.5)));
    if (hasPlot) this.drawRowLabel(context, selectedAgent, "reliability", AXIS_HEIGHT_PX + PLOT_HEIGHT_PX / 2);
    context.beginPath();
    context.rect(this.leftPx, 0, width, height);
    context.clip();
    this.lanes.forEach((lane, index) => this.drawLane(context, lane.segments, getLaneTop(index)));
    if (hasPlot) this.drawReliabilities(context, selectedAgent.intentions);
    context.fillStyle = "#c6cdd6";
    for (const [start, end] of timeAxis.iterStoppages()) context.fillRect(this.toPixel((start + end) / 2) - 1, AXIS_HEIGHT_PX, 2, height);
    context.fillStyle = MUTED_COLOR;
    for (const tick of computeTicks(this.startTime, this.endTime, width / 130)) {
      const x = this.toPixel(tick);
      context.fillRect(x, AXIS_HEIGHT_PX - 6, 1, 6);
      if (x < width - 48) context.fillText(formatTime(timeAxis.toElapsed(tick)), x + 3, AXIS_HEIGHT_PX / 2);
    }
    context.fillStyle = TEXT_COLOR;
    context.fillRect(this.toPixel(time) - 1, AXIS_HEIGHT_PX - 4, 2, height);
  }

  drawRowLabel(context, agent, kind, y) {
    context.save();
    Object.assign(context, { fillStyle: MUTED_COLOR, textAlign: "right" });
    context.fillText(kind, this.leftPx - 8, y, this.leftPx * 0.4);
    Object.assign(context, { fillStyle: TEXT_COLOR, textAlign: "left" });
    if (agent === this.replay.selectedAgent) context.font = `bold ${context.font}`;
    context.fillText(truncateText(agent.name, 14), 0, y, this.leftPx * 0.52);
    context.restore();
  }

  drawLane(context, segments, top) {
    context.fillStyle = BACKGROUND_COLOR;
    context.fillRect(this.leftPx, top + 1, this.canvas.width, LANE_HEIGHT_PX - 3);
    for (const { name, start, end } of segments) {
      if (end < this.startTime || start > this.endTime) continue;
      const left = Math.max(this.toPixel(start), this.leftPx), width = this.toPixel(end) - left;
      context.fillStyle = getCategoryColor(name);
      context.fillRect(left, top + 1, Math.max(width - (width > 4), 0.5), LANE_HEIGHT_PX - 3);
      if (width > 20 && width > context.measureText(name).width + 8) {
        context.fillStyle = "white";
        context.fillText(name, left + 4, top + LANE_HEIGHT_PX / 2);
      }
    }
  }

  drawReliabilities(context, series) {
    const toY = (reliability) => AXIS_HEIGHT_PX + PLOT_HEIGHT_PX - 2 - reliability * (PLOT_HEIGHT_PX - 4);
    context.fillStyle = BORDER_COLOR;
    for (const level of [0, 0.5, 1]) context.fillRect(this.leftPx, toY(level), this.canvas.width, 1);
    const firstRow = Math.max(findFloorIndex(series.times, this.startTime), 0), lastRow = findFloorIndex(series.times, this.endTime);
    const stride = Math.ceil((lastRow - firstRow + 1) / MAX_PLOT_POINT_COUNT);
    this.replay.data.behaviors.forEach((name, index) => {
      context.beginPath();
      for (let row = firstRow; row <= lastRow; row += stride) {
        const point = [this.toPixel(series.times[row]), toY(series.getValue(row, index + 1) / 1000)];
        if (row > firstRow && series.hasSuccessor(row - 1)) context.lineTo(...point);
        else context.moveTo(...point);
      }
      Object.assign(context, { strokeStyle: getCategoryColor(name), lineWidth: 1.8, lineJoin: "round" });
      context.stroke();
    });
  }
}
