// The map: what part is in view, how it is drawn, and how it answers the pointer and keys.

/** With more links than this in view, they would be a haze, and slow. */
const MOST_LINKS_DRAWN = 2500;
/** Nodes get their names once their spacing is this many pixels. */
const SPACING_FOR_NAMES = 17;
/** So few nodes that stand out get rings and names at any zoom. */
const FEW = 200;
const FLIGHT_MILLISECONDS = 450;
/** On a dense screen, more dots than this are drawn at a lower resolution until the map rests. */
const MOST_SHARP_DOTS = 5000;
const REST_MILLISECONDS = 150;

class MapView {
  box = byId("map");
  dots = new Dots(byId("dots"));
  roughDots = new Dots(byId("rough-dots"));
  below = byId("links").getContext("2d");
  above = byId("labels").getContext("2d");
  /** Where each node is on the screen. */
  xs = new Float32Array(nodeCount);
  ys = new Float32Array(nodeCount);
  isInView = new Uint8Array(nodeCount);
  hovered = NONE;
  pointers = new Map();

  constructor() {
    this.resize();
    new ResizeObserver(() => this.resize()).observe(this.box);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.resize());
    focus.listeners.push(() => this.redraw());
    this.listen();
  }

  resize() {
    const wasHome = !this.home || this.scale === this.home.scale;
    this.width = Math.max(1, this.box.clientWidth);
    this.height = Math.max(1, this.box.clientHeight);
    this.ratio = Math.min(devicePixelRatio, 2);
    this.theme = theme();
    const [width, height] = [this.width, this.height].map((side) => Math.ceil(side * this.ratio));
    for (const context of [this.below, this.above]) {
      Object.assign(context.canvas, { width, height });
      context.scale(this.ratio, this.ratio);
    }
    this.dots.resize(this.width, this.height, this.ratio);
    this.roughDots.resize(this.width, this.height, 1);
    this.home = this.framing(allNodes);
    this.moveTo(wasHome ? this.home : this);
  }

  /** The centre and scale that show some nodes. */
  framing(some) {
    const { left, top, right, bottom } = boundsOf(some);
    const fit = (room, span) => Math.max(room - 90, room / 2) / Math.max(span, 14 * data.spacing);
    const scale = Math.min(fit(this.width, right - left), fit(this.height, bottom - top));
    return { x: (left + right) / 2, y: (top + bottom) / 2, scale };
  }

  moveTo({ x, y, scale }) {
    Object.assign(this, { x, y, scale, flight: null });
    this.redraw();
  }

  flyTo(target) {
    if (matchMedia("(prefers-reduced-motion)").matches) return this.moveTo(target);
    this.flight = {
      from: { x: this.x, y: this.y, scale: this.scale },
      target,
      start: performance.now(),
    };
    this.redraw();
  }

  /** Zooms, and leaves one point of the screen where it is. */
  zoom(factor, atX = this.width / 2, atY = this.height / 2) {
    const scale = clamp(this.scale * factor, this.home.scale / 2, 160 / data.spacing);
    const shift = 1 / this.scale - 1 / scale;
    this.moveTo({
      x: this.x + (atX - this.width / 2) * shift,
      y: this.y + (atY - this.height / 2) * shift,
      scale,
    });
  }

  pan(right, down) {
    this.moveTo({
      x: this.x - right / this.scale,
      y: this.y - down / this.scale,
      scale: this.scale,
    });
  }

  /** Asks for a frame, in which the dots are drawn again only if they have changed. */
  redraw(dotsToo = true) {
    this.isStale ||= dotsToo;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.flight) this.fly();
      if (this.isStale) this.drawGraph();
      this.isStale = false;
      this.drawNames();
      if (this.flight) this.redraw();
    });
  }

  fly() {
    const { from, target, start } = this.flight;
    const time = Math.min(1, (performance.now() - start) / FLIGHT_MILLISECONDS);
    if (time === 1) return Object.assign(this, target, { flight: null });
    const along = time * time * (3 - 2 * time);
    const between = (a, b) => a + (b - a) * along;
    this.x = between(from.x, target.x);
    this.y = between(from.y, target.y);
    this.scale = 1 / between(1 / from.scale, 1 / target.scale);
  }

  drawGraph() {
    const { xs, ys, isInView, scale, width, height } = this;
    const [left, top] = [width / 2 - this.x * scale, height / 2 - this.y * scale];
    for (let node = 0; node < nodeCount; node++) {
      const x = (xs[node] = left + nodes.x[node] * scale);
      const y = (ys[node] = top + nodes.y[node] * scale);
      isInView[node] = x >= 0 && y >= 0 && x <= width && y <= height ? 1 : 0;
    }
    // Dots overlap a little from afar, so that crowds read as areas, and come apart close up.
    this.radius = clamp(0.78 * (scale * data.spacing) ** 0.66, 0.7, LARGEST_RADIUS);
    const isRough = this.ratio > 1 && nodeCount > MOST_SHARP_DOTS && this.rest !== undefined;
    this.show(isRough ? this.roughDots : this.dots);
    clearTimeout(this.rest);
    this.rest = setTimeout(() => {
      this.rest = undefined;
      if (isRough) this.show(this.dots);
    }, REST_MILLISECONDS);

    const { lit } = focus;
    this.named = [];
    for (const node of byImportance) {
      if (isInView[node] && (!lit || lit[node]) && this.named.push(node) === MOST_CANDIDATES) break;
    }
    this.drawLinks();
  }

  show(dots) {
    dots.draw(this);
    for (const it of [this.dots, this.roughDots]) it.context.canvas.hidden = it !== dots;
  }

  drawLinks() {
    const { below, isInView } = this;
    const { lit } = focus;
    below.canvas.hidden = true;
    const shown = [];
    for (let end = 0; end < links.length; end += 2) {
      const a = links[end];
      const b = links[end + 1];
      if (!isInView[a] || !isInView[b] || (lit !== null && !(lit[a] && lit[b]))) continue;
      if (shown.push(a, b) > 2 * MOST_LINKS_DRAWN) return;
    }
    below.canvas.hidden = false;
    below.clearRect(0, 0, this.width, this.height);
    Object.assign(below, { strokeStyle: GREY, lineWidth: 1 / this.ratio });
    below.globalAlpha = Math.min(
      1,
      this.ratio * (0.55 - 0.4 * Math.sqrt(shown.length / 2 / MOST_LINKS_DRAWN)),
    );
    for (let end = 0; end < shown.length; end += 2) this.line(below, shown[end], shown[end + 1]);
  }

  line(context, from, to) {
    context.beginPath();
    context.moveTo(this.xs[from], this.ys[from]);
    context.lineTo(this.xs[to], this.ys[to]);
    context.stroke();
  }

  ring(node, color, gap) {
    const { above } = this;
    Object.assign(above, { fillStyle: colorOf(node), strokeStyle: color, lineWidth: 1.5 });
    above.beginPath();
    above.arc(
      this.xs[node],
      this.ys[node],
      this.radius * SIZES[sizeOf[node]] + gap,
      0,
      2 * Math.PI,
    );
    above.fill();
    above.stroke();
  }

  drawNames() {
    const { above, theme } = this;
    above.clearRect(0, 0, this.width, this.height);
    above.textBaseline = "middle";
    const isPicking = focus.group === NONE && focus.lit !== null;
    const areFew = isPicking && this.named.length < FEW;
    if (areFew) this.named.forEach((node) => this.ring(node, theme.paper, 2));
    for (const node of new Set([focus.node, this.hovered])) {
      if (node === NONE) continue;
      Object.assign(above, { strokeStyle: theme.ink, lineWidth: 1, globalAlpha: 0.3 });
      const neighbours = neighboursOf(node);
      const step = Math.ceil(neighbours.length / FEW);
      neighbours.forEach((other, at) => at % step || this.line(above, node, other));
      above.globalAlpha = 1;
      this.ring(node, theme.ink, 3);
    }
    const labels = new Labels(above, this);
    if (focus.node !== NONE) labels.ofNodes([focus.node]);
    if (!isPicking) labels.ofGroups();
    if (areFew || this.scale * data.spacing >= SPACING_FOR_NAMES) labels.ofNodes(this.named);
  }

  nodeAt({ offsetX, offsetY }) {
    const { xs, ys } = this;
    let [nearest, least] = [NONE, (this.radius + 7) ** 2];
    for (let node = 0; node < nodeCount; node++) {
      const square = (xs[node] - offsetX) ** 2 + (ys[node] - offsetY) ** 2;
      if (square < least) [nearest, least] = [node, square];
    }
    return nearest;
  }

  hover(node, pointer) {
    if (node !== this.hovered) this.redraw(false);
    this.hovered = node;
    this.box.classList.toggle("pointing", node !== NONE);
    if (node === NONE || !pointer) return tooltip.hide();
    const group = groups[nodes.group[node]];
    const facts = [
      data.types[nodes.type[node]],
      nodes.key[node],
      counted(nodes.degree[node], "neighbour"),
    ];
    tooltip.show(
      pointer,
      headline(colorOf(node), nodes.name[node]),
      detail(facts.filter(Boolean).join(" · "), "quiet"),
      detail(group ? fullTitle(group) : "In no community"),
    );
  }

  /** One pointer drags the map, and two pinch it. */
  drag(event) {
    const last = this.pointers.get(event.pointerId);
    const other = [...this.pointers.values()].find((it) => it !== last);
    const [now, count] = [{ x: event.offsetX, y: event.offsetY }, this.pointers.size];
    this.pointers.set(event.pointerId, now);
    this.travelled += Math.hypot(now.x - last.x, now.y - last.y);
    this.pan((now.x - last.x) / count, (now.y - last.y) / count);
    if (!other) return;
    const spread = ({ x, y }) => Math.max(1, Math.hypot(x - other.x, y - other.y));
    this.zoom(spread(now) / spread(last), (now.x + other.x) / 2, (now.y + other.y) / 2);
  }

  listen() {
    const on = (type, listener) => this.box.addEventListener(type, listener, { passive: false });
    on("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.box.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, { x: event.offsetX, y: event.offsetY });
      this.travelled = 0;
    });
    on("pointermove", (event) => {
      const isDragging = this.pointers.has(event.pointerId);
      this.hover(isDragging ? NONE : this.nodeAt(event), event);
      if (isDragging) this.drag(event);
    });
    on("lostpointercapture", (event) => this.pointers.delete(event.pointerId));
    on("pointerleave", () => this.hover(NONE));
    on("click", (event) => {
      if (this.travelled > 4) return;
      focus.set({ node: this.nodeAt(event), chosen: NONE });
      this.hover(focus.node, event);
    });
    on("dblclick", (event) => this.zoom(2, event.offsetX, event.offsetY));
    on("wheel", (event) => {
      event.preventDefault();
      this.hover(NONE);
      // A wheel may count in lines, and a pinch on a touchpad comes as small steps with Ctrl.
      const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
      this.zoom(Math.exp(-0.002 * pixels), event.offsetX, event.offsetY);
    });

    const [closer, further] = [() => this.zoom(1.6), () => this.zoom(1 / 1.6)];
    const keys = {
      "+": closer,
      "=": closer,
      "-": further,
      ArrowLeft: () => this.pan(80, 0),
      ArrowRight: () => this.pan(-80, 0),
      ArrowUp: () => this.pan(0, 80),
      ArrowDown: () => this.pan(0, -80),
    };
    on("keydown", (event) => event.ctrlKey || event.metaKey || keys[event.key]?.());
    byId("zoom-in").onclick = closer;
    byId("zoom-out").onclick = further;
    byId("zoom-fit").onclick = () => this.flyTo(this.home);
  }
}
