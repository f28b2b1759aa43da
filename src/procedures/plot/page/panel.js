// The panel beside the map: what it shows, the search, and the legend.

const MOST_RESULTS = 8;
const LEGEND_PAGE = 100;

function writeHeader() {
  const { totals, color, embedding, subgraph } = data;
  const title = data.areCommunities ? "Communities" : "Groups";
  document.title = byId("title").textContent = color ? `${title}: ${color}` : title;
  byId("totals").textContent =
    [counted(totals.nodes, "node"), counted(totals.edges, "edge")].join(" and ") +
    (subgraph ? ` in ${subgraph}` : "");
  const layout = data.areCommunities ? "links and communities" : "links";
  byId("sources").textContent =
    `Placed by ${embedding ?? layout}${color ? "" : ", found by Leiden"}`;
  byId("notes").append(
    ...data.notes.map((note) => element("li", "", `${note.replaceAll("`", "")}.`)),
  );
  byId("empty").hidden = nodeCount > 0;
}

function spanOf({ first, last }) {
  if (first === null) return "";
  // A bare year is stored as its first day.
  const areYears = [first, last].every((time) => /^\d{4}-01-01$/.test(time));
  const [from, to] = [first, last].map((time) =>
    areYears ? time.slice(0, 4) : readableTime(time),
  );
  return from === to ? from : `${from} to ${to}`;
}

class Panel {
  /** The groups that the legend lists, of which the first few have buttons. */
  listed = groups;
  buttons = new Map();

  constructor(map) {
    this.map = map;
    this.search("");
    const input = byId("search");
    input.oninput = () => this.search(input.value);
    input.onkeydown = (event) => {
      if (event.key === "Enter") byId("lists").querySelector("li button")?.click();
    };
    byId("more").onclick = () => this.listMore();
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.search((input.value = ""));
    });
    focus.listeners.push(() => {
      for (const [rank, button] of this.buttons) button.ariaPressed = rank === focus.chosen;
    });
  }

  search(query) {
    const words = folded(query).split(/\s+/).filter(Boolean);
    const fits = (text) => words.every((word) => text.includes(word));
    let matches = null;
    this.listed = groups;
    if (words.length) {
      this.nodeTexts ??= nodes.name.map((name, node) => folded(`${name} ${nodes.key[node] ?? ""}`));
      this.groupTexts ??= groups.map((it) =>
        folded([it.tag, ...it.terms, ...it.members].join(" ")),
      );
      const exact = folded(query.trim());
      const isExact = (node) =>
        this.nodeTexts[node].startsWith(`${exact} `) || this.nodeTexts[node].endsWith(` ${exact}`);
      matches = byImportance.filter((node) => fits(this.nodeTexts[node]));
      matches = [...matches.filter(isExact), ...matches.filter((node) => !isExact(node))];
      this.listed = groups.filter((group) => fits(this.groupTexts[group.rank]));
    }
    focus.set({
      matches: matches?.length ? matches : null,
      node: NONE,
      chosen: NONE,
      previewed: NONE,
    });

    byId("found").hidden = !matches;
    byId("found-heading").textContent = counted(matches?.length ?? 0, "node");
    byId("results").replaceChildren(
      ...(matches ?? []).slice(0, MOST_RESULTS).map((node) => this.result(node)),
    );
    const total =
      !matches && data.totals.groups > groups.length ? ` of ${number(data.totals.groups)}` : "";
    const noun = data.areCommunities ? ["community", "communities"] : ["group"];
    byId("legend-heading").textContent = counted(this.listed.length, ...noun) + total;
    byId("legend").replaceChildren();
    byId("lists").scrollTop = 0;
    this.buttons.clear();
    this.listMore();
  }

  result(node) {
    const button = element(
      "button",
      "",
      headline(colorOf(node), nodes.name[node], data.types[nodes.type[node]]),
    );
    button.title = nodes.name[node];
    button.onpointerenter = () => this.map.hover(node);
    button.onpointerleave = () => this.map.hover(NONE);
    button.onclick = () => {
      focus.set({ node, chosen: NONE });
      const scale = Math.max(this.map.scale, SPACING_FOR_NAMES / data.spacing);
      this.map.flyTo({ x: nodes.x[node], y: nodes.y[node], scale });
    };
    return element("li", "", button);
  }

  listMore() {
    const next = this.listed.slice(this.buttons.size, this.buttons.size + LEGEND_PAGE);
    byId("legend").append(...next.map((group) => this.entry(group)));
    const left = this.listed.length - this.buttons.size;
    Object.assign(byId("more"), {
      hidden: left === 0,
      textContent: `Show more (${number(left)} left)`,
    });
  }

  entry(group) {
    const types = group.types.map(([name, count]) => `${number(count)} ${name}`);
    const button = element(
      "button",
      "",
      headline(group.color, group.title, number(group.size)),
      detail(group.moreTerms.join(" · ")),
      detail(fullTitle(group) === group.tag ? "" : group.tag, "extra"),
      detail(group.members.join(", "), "quiet"),
      detail(types.join(", "), "extra"),
      detail(spanOf(group), "extra"),
    );
    button.ariaPressed = group.rank === focus.chosen;
    button.onpointerenter = () => focus.set({ previewed: group.rank });
    button.onpointerleave = () => focus.set({ previewed: NONE });
    button.onclick = () => this.toggle(group);
    this.buttons.set(group.rank, button);
    return element("li", "", button);
  }

  /** Picks a group out and goes to it, or lets it go again. */
  toggle(group) {
    const isChosen = focus.chosen !== group.rank;
    focus.set({ chosen: isChosen ? group.rank : NONE, previewed: NONE, node: NONE });
    this.map.flyTo(isChosen ? this.map.framing(group.nodes) : this.map.home);
    this.buttons.get(group.rank)?.scrollIntoView({ block: "nearest" });
  }
}
