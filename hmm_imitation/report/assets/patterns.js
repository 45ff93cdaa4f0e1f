// A team's typical play: pass network, commonest pass chains, and each robot's occupancy map.
// The team attacks to the right in all of them.

const MAX_DRAWN_LINK_COUNT = 24;
const NODE_RADIUS_PX = 9;

class PatternsView {
  // `playClip([startTime, endTime])` replays an occurrence of a chain.
  constructor(container, { patterns, field, name, color }, playClip) {
    const element = document.getElementById("patterns-template").content.firstElementChild.cloneNode(true);
    this.patterns = patterns;
    this.color = getDisplayColor(color);
    this.links = patterns.links.slice(0, MAX_DRAWN_LINK_COUNT);
    element.querySelector("h3").append(createSwatch(this.color), name);

    const network = element.querySelector(".pass-network");
    const linkTexts = this.links.map(({ passer, receiver, count }) => `${passer} to ${receiver}: ${count}`);
    network.setAttribute("aria-label", `Pass network. ${linkTexts.join("; ")}`);
    this.network = new FieldCanvas(network, field);
    const passCount = patterns.links.reduce((sum, link) => sum + link.count, 0);
    const omission = this.links.length < patterns.links.length ? `, the ${this.links.length} commonest links drawn` : "";
    element.querySelector(".pass-count").textContent = `${formatCount(passCount, "completed pass", "completed passes")}${omission}`;

    const chainList = element.querySelector(".chains");
    chainList.append(...patterns.chains.map((chain) => createChainItem(chain, playClip)));
    if (!patterns.chains.length) chainList.append(createHtml("li", { class: "muted" }, "No pass was completed."));
    enableRovingFocus(chainList);

    this.maps = patterns.players.map((player) => {
      const canvas = createHtml("canvas", { role: "img", "aria-label": `Where ${player.name} plays` });
      const shots = createHtml("span", { class: "muted" }, player.shot_count ? ` ${formatCount(player.shot_count, "shot")}` : "");
      element.querySelector(".occupancy-maps").append(createHtml("figure", {}, canvas, createHtml("figcaption", {}, player.name, shots)));
      return new FieldCanvas(canvas, field);
    });
    container.append(element);
    let drawnWidth = 0;
    new ResizeObserver(() => {
      if (!element.clientWidth || element.clientWidth === drawnWidth) return;
      drawnWidth = element.clientWidth;
      requestAnimationFrame(() => this.drawAll());
    }).observe(element);
  }

  drawAll() {
    this.drawNetwork();
    this.patterns.players.forEach((player, index) => this.drawOccupancy(this.maps[index], player));
  }

  drawNetwork() {
    const { network, links } = this;
    network.drawField(1);
    const nodes = new Map(this.patterns.players.map(({ name, position }) => [name, network.toPixels(position)]));
    separateNodes([...nodes.values()], network.widthPx, network.heightPx);
    const occupiedBoxes = [...nodes.values()].map(createMarkerBox), maxCount = Math.max(links[0]?.count ?? 0, 4);
    const countLabels = links.flatMap(({ passer, receiver, count }) => (nodes.has(passer) && nodes.has(receiver)
      ? [[String(count), drawArrow(network.context, nodes.get(passer), nodes.get(receiver), count / maxCount)]] : []));
    for (const pixel of nodes.values()) network.drawDisc(pixel, NODE_RADIUS_PX - 2, "#14181d", this.color, 3);
    network.context.save();
    network.context.textAlign = "center";
    for (const [text, pixel] of countLabels.slice(0, MAX_DRAWN_LINK_COUNT / 2).reverse()) {
      network.drawDisc(pixel, 8, "white", "white", 1);
      network.context.fillStyle = TEXT_COLOR;
      network.context.fillText(text, pixel[0], pixel[1] + 1);
      occupiedBoxes.push(createMarkerBox(pixel));
    }
    network.context.restore();
    for (const [name, pixel] of nodes) network.drawLabel([truncateText(name, 16)], pixel, NODE_RADIUS_PX + 2, "#14181dd0", occupiedBoxes);
  }

  drawOccupancy(map, { occupancy, position }) {
    const [columnCount, rowCount] = this.patterns.grid_shape, { length, width } = map.field;
    const grid = new OffscreenCanvas(columnCount, rowCount), gridContext = grid.getContext("2d");
    gridContext.fillStyle = "#ffe14d";
    occupancy.forEach((value, index) => {
      gridContext.globalAlpha = Math.sqrt(value / 255);
      gridContext.fillRect(Math.floor(index / rowCount), rowCount - 1 - (index % rowCount), 1, 1);
    });
    map.drawField(0.6);
    map.context.drawImage(grid, ...map.toPixels([-length / 2, width / 2]), length * map.pixelsPerMeter, width * map.pixelsPerMeter);
    map.drawDisc(map.toPixels(position), 2.5, "#14181d", "white", 1);
  }
}

// Each click on a chain replays its next occurrence.
function createChainItem({ players, ends_with_shot: endsWithShot, count, clips }, playClip) {
  const text = [...players, ...(endsWithShot ? ["shot"] : [])].join(" \u2192 ");
  const children = [createHtml("b", {}, `${count}\u00d7`), createHtml("span", {}, text)];
  let clickCount = 0;
  return createHtml("li", {}, clips.length
    ? createButton({ title: "Replay the next occurrence" }, () => playClip(clips[clickCount++ % clips.length]), ...children)
    : createHtml("div", {}, ...children));
}

// Move the [x, y] `pixels` apart within the canvas, in place, so that the arrows between them have room.
// Robots that swap roles have nearly the same median position. Vertical offsets are amplified, because
// nodes on one line would hide each other's arrows.
function separateNodes(pixels, widthPx, heightPx) {
  const minDistancePx = Math.min(widthPx / 4.5, widthPx / (2.1 * Math.sqrt(pixels.length)));
  for (let iteration = 0; iteration < 100; iteration++) {
    pixels.forEach((first, index) => {
      for (const second of pixels.slice(0, index)) {
        const dx = first[0] - second[0], dy = first[1] - second[1] || 0.01, distance = Math.hypot(dx, dy);
        const factor = (0.1 * Math.max(minDistancePx - distance, 0)) / distance;
        for (const [pixel, sign] of [[first, 1], [second, -1]]) {
          pixel[0] = clamp(pixel[0] + sign * factor * dx, 2 * NODE_RADIUS_PX, widthPx - 2 * NODE_RADIUS_PX);
          pixel[1] = clamp(pixel[1] + sign * factor * dy * 2, 3 * NODE_RADIUS_PX, heightPx - 3 * NODE_RADIUS_PX);
        }
      }
    });
  }
}

// Draw an arrow of `weight` 0 to 1, offset sideways from its reverse. Returns the pixel for its label.
function drawArrow(context, [x0, y0], [x1, y1], weight) {
  const length = Math.hypot(x1 - x0, y1 - y0), angle = Math.atan2(y1 - y0, x1 - x0);
  const halfWidth = 0.5 + 2.5 * weight, headSize = halfWidth + 4, offset = 6, tip = length - NODE_RADIUS_PX;
  context.save();
  context.translate(x0, y0);
  context.rotate(angle);
  Object.assign(context, { fillStyle: "white", globalAlpha: 0.45 + 0.55 * weight });
  context.fillRect(NODE_RADIUS_PX, offset - halfWidth, tip - 1.6 * headSize - NODE_RADIUS_PX, 2 * halfWidth);
  context.fill(new Path2D(`M${tip} ${offset}l${-1.6 * headSize} ${-headSize}v${2 * headSize}z`));
  context.restore();
  const along = 0.62 * length, across = offset + 3;
  return [x0 + along * Math.cos(angle) - across * Math.sin(angle), y0 + along * Math.sin(angle) + across * Math.cos(angle)];
}
