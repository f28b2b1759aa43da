// The timeline: a band for each community, as thick as it was large, with a mark at each event.

const MARKS = {
  birth: { sign: "○", path: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", says: () => "was born" },
  split: { sign: "◁", path: "M-4.5 0l8-4.5v9z", says: (other) => `split from community ${other}` },
  merge: { sign: "▷", path: "M4.5 0l-8-4.5v9z", says: (other) => `merged into community ${other}` },
  death: { sign: "□", path: "M-3-3h6v6h-6z", says: () => "died out" },
};
const MARGIN = { left: 64, right: 140, top: 12, bottom: 26 };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const begins = (event) => event.kind === "birth" || event.kind === "split";

/** The bands in an order that puts each beside the one that it left, joined or became. */
function byKinship(bands, events) {
  const kin = new Map();
  for (const { community, other } of events) {
    if (!kin.has(community) && bands.some((band) => band.id === other)) kin.set(community, other);
  }
  for (const { id, heir } of bands) {
    if (!kin.has(id) && bands.some((band) => band.id === heir?.id)) kin.set(id, heir.id);
  }
  const ordered = new Set();
  const place = (band) => {
    if (ordered.has(band)) return;
    ordered.add(band);
    // The smaller a relative, the nearer it comes, so that it parts the others least.
    bands
      .filter((it) => kin.get(it.id) === band.id)
      .reverse()
      .forEach(place);
  };
  [...bands.filter((band) => !kin.has(band.id)), ...bands].forEach(place);
  return [...ordered];
}

class Timeline {
  chart = byId("chart");

  constructor(past, panel) {
    Object.assign(this, { panel, columns: past.columns, events: past.events });
    const living = new Map(groups.map((group) => [group.id, group]));
    // A community that has ended takes, paler, the colour that its members have now.
    const bands = past.bands.map((band) => {
      const group = living.get(band.id);
      const heir = group ? undefined : living.get(band.heir);
      return {
        ...band,
        group,
        heir,
        color: (group ?? heir)?.color ?? GREY,
        name: `Community ${band.id}`,
      };
    });
    this.bands = byKinship(bands, past.events);
    if (past.restCount) {
      this.bands.push({
        sizes: past.rest,
        color: GREY,
        name: counted(past.restCount, "other community", "other communities"),
      });
    }
    this.totals = this.columns.map(() => 0);
    for (const band of this.bands) {
      band.bases = [...this.totals];
      band.sizes.forEach((size, column) => (this.totals[column] += size));
    }

    const key = Object.entries(MARKS).map(
      ([kind, { sign }]) => `${sign} ${counted(past.totals[kind] ?? 0, kind)}`,
    );
    byId("timeline-key").textContent = key.join("    ");
    byId("timeline-note").textContent = [
      past.steps > past.columns.length ? `A sample of ${past.columns.length} of the` : "The",
      `${counted(past.steps, "commit")} that changed them`,
      past.restCount ? `· marks for the ${past.bands.length} largest` : "",
      past.isExact ? "" : "· estimated between events, as keep_history is set",
    ].join(" ");
    byId("timeline").hidden = false;
    new ResizeObserver(() => this.draw()).observe(this.chart);
    focus.listeners.push(() => this.fade());
    this.chart.onpointermove = (event) => this.point(event);
    this.chart.onpointerleave = () => this.point(null);
  }

  when(column) {
    const { commit, time } = this.columns[column];
    return time === null ? `commit ${commit}` : readableTime(time);
  }

  draw() {
    const { width, height } = this.chart.getBoundingClientRect();
    const tallest = Math.max(1, ...this.totals);
    this.pitch = Math.max(1, width - MARGIN.left - MARGIN.right) / this.columns.length;
    this.x = (column) => MARGIN.left + column * this.pitch;
    this.y = (size) =>
      height - MARGIN.bottom - (size / tallest) * (height - MARGIN.top - MARGIN.bottom);
    this.cursor = shape("line", {
      class: "cursor",
      y1: this.y(0),
      y2: MARGIN.top,
      visibility: "hidden",
    });
    this.parts = new Map();
    const bands = this.bands.map((band) => this.drawBand(band));
    const names = this.bands.flatMap((band) => this.drawName(band, width));
    const marks = this.events
      .filter((event) => event.column > 0)
      .sort((a, b) => a.size - b.size)
      .flatMap((event) => this.drawEvent(event));
    this.chart.replaceChildren(
      ...this.drawAxes(width, tallest),
      ...bands,
      ...names,
      this.cursor,
      ...marks,
    );
    this.fade();
  }

  drawAxes(width, tallest) {
    const parts = [];
    for (const size of new Set([0, Math.round(tallest / 2), tallest])) {
      const y = this.y(size);
      parts.push(
        shape("line", {
          class: "rule",
          x1: MARGIN.left - 4,
          x2: width - MARGIN.right,
          y1: y,
          y2: y,
        }),
      );
      parts.push(
        shape("text", { x: MARGIN.left - 8, y: y + 4, "text-anchor": "end" }, number(size)),
      );
    }
    const stride = Math.ceil((24 + 7 * this.when(this.columns.length - 1).length) / this.pitch);
    for (let column = 0; column < this.columns.length; column += stride) {
      const [x, y] = [this.x(column), this.y(0)];
      parts.push(shape("line", { class: "rule", x1: x, x2: x, y1: y, y2: y + 18 }));
      parts.push(shape("text", { x: x + 5, y: y + 16 }, this.when(column)));
    }
    return parts;
  }

  /** A band is level through each column, and eases from one to the next. */
  drawBand(band) {
    const ease = Math.min(this.pitch / 2, 12);
    const edge = (level) =>
      this.columns.flatMap((_, at) => [
        [this.x(at) + (at ? ease : 0), this.y(level(at))],
        [this.x(at + 1) - (at + 1 < this.columns.length ? ease : 0), this.y(level(at))],
      ]);
    const curve = (points) =>
      points.map(([x, y], at) => {
        if (at === 0 || at % 2) return `L${x} ${y}`;
        const middle = (x + points[at - 1][0]) / 2;
        return `C${middle} ${points[at - 1][1]} ${middle} ${y} ${x} ${y}`;
      });
    const [upper, lower] = [
      edge((at) => band.bases[at] + band.sizes[at]),
      edge((at) => band.bases[at]),
    ];
    const d = `M${upper[0].join(" ")}${curve(upper).join("")}${curve(lower.reverse()).join("")}z`;
    band.path = shape("path", { class: band.group ? "band living" : "band", fill: band.color, d });
    band.path.onclick = () => band.group && this.panel.toggle(band.group);
    this.parts.set(band.path, { band });
    return band.path;
  }

  /** A living community is named at the end of its band, if that is thick enough. */
  drawName({ group, bases, sizes }, width) {
    const [base, size] = [bases.at(-1), sizes.at(-1)];
    if (!group || this.y(0) - this.y(size) < 11) return [];
    const place = { x: width - MARGIN.right + 6, y: this.y(base + size / 2) + 4 };
    return [shape("text", { class: "name", ...place }, shortened(group.label, 20))];
  }

  drawEvent(event) {
    const [band, other] = [event.community, event.other].map((id) =>
      this.bands.find((it) => it.id === id),
    );
    const column = begins(event) ? event.column : event.column - 1;
    const middle = ({ bases, sizes }) => this.y(bases[column] + sizes[column] / 2);
    const x = this.x(event.column) + (begins(event) ? 1 : -1) * Math.min(this.pitch / 2, 12);
    // A small community's mark is small, so that those that matter stand out.
    const scale = clamp(0.5 + (this.y(0) - this.y(event.size)) / 16, 0.55, 1.2);
    const place = `translate(${x} ${middle(band)}) scale(${scale})`;
    const mark = shape("path", {
      class: `event ${event.kind}`,
      d: MARKS[event.kind].path,
      transform: place,
    });
    this.parts.set(mark, { band, event });
    if (!other) return [mark];
    return [
      shape("line", { class: "tie", x1: x, x2: x, y1: middle(band), y2: middle(other) }),
      mark,
    ];
  }

  fade() {
    for (const { path, group, heir } of this.bands) {
      path?.classList.toggle(
        "faded",
        focus.group !== NONE && (group ?? heir)?.rank !== focus.group,
      );
    }
  }

  point(pointer) {
    const { band, event } = this.parts?.get(pointer?.target) ?? {};
    focus.set({ previewed: (band?.group ?? band?.heir)?.rank ?? NONE });
    this.cursor?.setAttribute("visibility", band ? "visible" : "hidden");
    if (!band) return tooltip.hide();
    const x = pointer.clientX - this.chart.getBoundingClientRect().left;
    const column =
      event?.column ??
      clamp(Math.floor((x - MARGIN.left) / this.pitch), 0, this.columns.length - 1);
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, x);
    const told = event ? [event] : this.events.filter((it) => it.community === band.id);
    tooltip.show(
      pointer,
      headline(band.color, band.name, counted(event?.size ?? band.sizes[column], "node")),
      detail(band.group?.terms.join(" · ")),
      detail(band.heir && `Many of its members are now in ${fullTitle(band.heir)}`),
      detail(this.when(column), "quiet"),
      ...told.map((it) =>
        detail(`It ${MARKS[it.kind].says(it.other)}${event ? "" : ` at ${this.when(it.column)}`}`),
      ),
    );
  }
}
