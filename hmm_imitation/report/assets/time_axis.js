// Counterpart of report/time_axis.py. "Time" is slider seconds, in which stoppages are compressed;
// "elapsed" is seconds since the first sample, which the page displays.

const DISPLAY_RESOLUTION_S = 0.1;
const TIME_TOLERANCE_S = 1e-3; // Covers the rounding of times to 32 bits.

// Knots 2i and 2i + 1 are the start and end of play interval i.
class TimeAxis {
  constructor(data) {
    this.firstStampS = data.first_stamp_s;
    this.stepS = data.step_s;
    this.gapS = data.gap_s;
    this.sliderKnots = data.slider_knots_s;
    this.elapsedKnots = data.elapsed_knots_s;
    this.duration = this.sliderKnots.at(-1) || this.stepS;
  }

  findKnotIndex(time) {
    return Math.max(findFloorIndex(this.sliderKnots, time + TIME_TOLERANCE_S), 0);
  }

  toElapsed(time) {
    const index = this.findKnotIndex(time);
    return this.elapsedKnots[index] + (index % 2 ? 0 : time - this.sliderKnots[index]);
  }

  // Inverse of `toElapsed`. A value inside a stoppage maps to the restart of play.
  toSliderTime(elapsed) {
    const index = findFloorIndex(this.elapsedKnots, elapsed);
    if (index < 0) return 0;
    const offset = elapsed - this.elapsedKnots[index];
    if (index % 2 === 0) return this.sliderKnots[index] + offset;
    return this.sliderKnots[offset < DISPLAY_RESOLUTION_S ? index : index + 1] ?? this.duration;
  }

  // Return the start of the play interval that contains or precedes `time`.
  getIntervalStart(time) {
    return this.sliderKnots[this.findKnotIndex(time) & ~1];
  }

  // Move a time inside a stoppage to the next start if `direction` > 0, to the previous end if it is
  // negative, and to the nearer of the two if it is 0.
  snapToPlay(time, direction) {
    const index = this.findKnotIndex(time), [end, start] = this.sliderKnots.slice(index, index + 2);
    if (index % 2 === 0 || start === undefined) return clamp(time, 0, this.duration);
    return time > end + TIME_TOLERANCE_S && (direction || 2 * time - end - start) > 0 ? start : end;
  }

  *iterStoppages() {
    for (let index = 1; index + 1 < this.sliderKnots.length; index += 2) yield this.sliderKnots.slice(index, index + 2);
  }
}
