// Counterpart of report/samples.py: rows of 16-bit integers at slider times.

const MISSING_VALUE = -32767;
const HEADING_COLUMN = 2, HOLDS_BALL_COLUMN = 3; // A pose is x and y in cm, heading in mrad, and a flag.

function decodeArray(base64, ArrayType) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new ArrayType(bytes.buffer);
}

class SampleSeries {
  constructor(data, timeAxis) {
    this.timeAxis = timeAxis;
    this.columnCount = data?.column_count ?? 0;
    this.times = decodeArray(data?.times ?? "", Float32Array);
    this.values = decodeArray(data?.values ?? "", Int16Array);
    this.length = this.times.length;
  }

  getValue(row, column) {
    return this.values[row * this.columnCount + column];
  }

  // Return x and y of a row, in m.
  getRowPosition(row) {
    return [this.getValue(row, 0) / 100, this.getValue(row, 1) / 100];
  }

  // Return whether the next row follows `row` without a gap.
  hasSuccessor(row) {
    return row + 1 < this.length && this.times[row + 1] - this.times[row] <= this.timeAxis.gapS;
  }

  getEndTime(row) {
    return this.hasSuccessor(row) ? this.times[row + 1] : this.times[row] + this.timeAxis.stepS;
  }

  // Return the row that is valid at `time`, or -1.
  findRow(time) {
    const row = findFloorIndex(this.times, time + TIME_TOLERANCE_S);
    return row >= 0 && time <= this.getEndTime(row) + TIME_TOLERANCE_S ? row : -1;
  }

  // Return the first time from `time` on at which a row is valid, or Infinity.
  findNextValidTime(time) {
    return this.findRow(time) >= 0 ? time : (this.times[findFloorIndex(this.times, time) + 1] ?? Infinity);
  }

  // Return x and y at `time` in m, or null in a gap.
  interpolatePosition(time) {
    const row = this.findRow(time);
    if (row < 0) return null;
    const nextRow = this.hasSuccessor(row) ? row + 1 : row, next = this.getRowPosition(nextRow);
    const fraction = clamp((time - this.times[row]) / (this.times[nextRow] - this.times[row] || 1), 0, 1);
    return this.getRowPosition(row).map((value, axis) => value + fraction * (next[axis] - value));
  }

  // Return the element of `names` that column 0 indexes at `time`, if any.
  getName(names, time) {
    const row = this.findRow(time);
    return row < 0 ? undefined : names[this.getValue(row, 0)];
  }

  // Return the runs of rows in which column 0 indexes the same element of `names`.
  computeSegments(names) {
    const segments = [];
    for (let row = 0; row < this.length; row++) {
      const name = names[this.getValue(row, 0)], last = segments.at(-1);
      if (name === undefined) continue;
      if (last?.name === name && last.end === this.times[row]) last.end = this.getEndTime(row);
      else segments.push({ name, start: this.times[row], end: this.getEndTime(row) });
    }
    return segments;
  }
}

function decodeAgent(agentData, timeAxis, replayData) {
  const [poses, plays, intentions] = ["poses", "plays", "intentions"].map((key) => new SampleSeries(agentData[key], timeAxis));
  return {
    ...agentData, poses, plays, intentions,
    color: getDisplayColor(replayData.teams[agentData.team]?.color ?? "silver"),
    getPlay: (time) => plays.getName(replayData.plays, time),
    getBehavior: (time) => intentions.getName(replayData.behaviors, time),
  };
}
