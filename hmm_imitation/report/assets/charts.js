// Line charts, such as learning curves.

// Return a non-empty axis range that covers `values` and zero.
function computeRange(values) {
  const low = Math.min(0, ...values), high = Math.max(...values, low);
  return [low, high > low ? high : low + 1];
}

function drawChart(figure, chart) {
  const width = 560, height = 380, left = 56, right = width - 16, top = 10, bottom = height - 44;
  const allPoints = chart.series.flatMap((series) => series.points);
  const [xLow, xHigh] = computeRange(allPoints.map(([x]) => x)), [yLow, yHigh] = computeRange(allPoints.map(([, y]) => y));
  const toX = (x) => left + ((x - xLow) / (xHigh - xLow)) * (right - left);
  const toY = (y) => bottom - ((y - yLow) / (yHigh - yLow)) * (bottom - top);
  const createLabel = (text, x, y, anchor, attributes = {}) => createSvg("text", { x, y, "text-anchor": anchor, class: "muted", ...attributes }, text);
  const formatNumber = (value) => String(Number(value.toPrecision(6)));

  const image = createSvg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": chart.title });
  for (const y of computeTicks(yLow, yHigh, 5)) {
    image.append(createSvg("path", { d: `M${left} ${toY(y)}H${right}`, stroke: BORDER_COLOR }), createLabel(formatNumber(y), left - 8, toY(y) + 4, "end"));
  }
  for (const x of computeTicks(xLow, xHigh, 7)) image.append(createLabel(formatNumber(x), toX(x), bottom + 18, "middle"));
  image.append(
    createLabel(chart.x_label, (left + right) / 2, height - 6, "middle"),
    createLabel(chart.y_label, -(top + bottom) / 2, 13, "middle", { transform: "rotate(-90)" }));
  for (const { name, points } of chart.series) {
    image.append(createSvg("polyline", {
      points: points.map(([x, y]) => `${toX(x).toFixed(1)},${toY(y).toFixed(1)}`).join(" "),
      fill: "none", stroke: getCategoryColor(name), "stroke-width": 2, "stroke-linejoin": "round",
    }, createSvg("title", {}, name)));
  }
  figure.append(image, createHtml("div", { class: "legend" }, ...chart.series.map((series) => createLegendEntry(series.name))));
}
