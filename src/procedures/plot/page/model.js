// The data, what follows from it, and what the user has picked out.

const data = JSON.parse(byId("data").textContent);
const { nodes, groups, links } = data;
const nodeCount = nodes.x.length;
const NONE = -1;

const PALETTE = [
  "#3f7fe0",
  "#f2822b",
  "#2fae6b",
  "#e0465a",
  "#9468dd",
  "#1fb5c9",
  "#e6b422",
  "#e56bb8",
  "#8ab82e",
  "#a8683f",
  "#5057c4",
  "#12877f",
  "#f59688",
  "#b23a8c",
  "#7db7f0",
  "#a08f1c",
  "#c49af0",
  "#6fd0a8",
  "#c9511c",
  "#56789c",
];
const GREY = "#9aa1ab";

/** Past the palette hues go round by the golden angle, and are paler, as those groups are small. */
function colorAt(rank) {
  if (rank < PALETTE.length) return PALETTE[rank];
  const [hue, light] = [(rank * 137.508) % 360, 0.5 + 0.08 * (rank % 3)];
  const channel = (offset) => {
    const turn = (offset + hue / 30) % 12;
    const level = light - 0.52 * (1 - light) * clamp(Math.min(turn - 3, 9 - turn), -1, 1);
    return Math.round(255 * level)
      .toString(16)
      .padStart(2, "0");
  };
  return `#${channel(0)}${channel(8)}${channel(4)}`;
}

const hasWords = (text) => /\p{L}/u.test(text);

/** How many of the terms fit in a title. */
function titleLength(terms) {
  return [3, 2].find((count) => terms.slice(0, count).join(" · ").length <= 28) ?? 1;
}

/** A group's id and title together. */
const fullTitle = ({ id, tag, title }) =>
  title === id || title === tag ? tag : `${tag} · ${title}`;

groups.forEach((group, rank) => {
  group.rank = rank;
  group.color = colorAt(rank);
  group.nodes = [];
  group.tag = data.areCommunities ? `Community ${group.id}` : `${data.color}: ${group.id}`;
  // A group that a property names in words needs no other title.
  const isNamed = !data.areCommunities && hasWords(group.id);
  const [count, fallback] = isNamed ? [0, group.id] : [titleLength(group.terms), group.tag];
  group.title = group.terms.slice(0, count).join(" · ") || fallback;
  group.moreTerms = group.terms.slice(count);
  const leader = !isNamed && hasWords(group.members[0]) ? group.members[0] : fallback;
  group.label = group.terms.slice(0, Math.min(count, 2)).join(" · ") || leader;
});
nodes.group.forEach((group, node) => groups[group]?.nodes.push(node));

const colorOf = (node) => groups[nodes.group[node]]?.color ?? GREY;
const allNodes = Array.from(nodes.x.keys());
const byImportance = [...allNodes].sort((a, b) => nodes.degree[b] - nodes.degree[a]);

function neighboursOf(node) {
  const found = [];
  for (let end = 0; end < links.length; end++) {
    if (links[end] === node) found.push(links[end ^ 1]);
  }
  return found;
}

/** The smallest box around some nodes. */
function boundsOf(some) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const node of some) {
    [left, right] = [Math.min(left, nodes.x[node]), Math.max(right, nodes.x[node])];
    [top, bottom] = [Math.min(top, nodes.y[node]), Math.max(bottom, nodes.y[node])];
  }
  return some.length ? { left, top, right, bottom } : { left: 0, top: 0, right: 0, bottom: 0 };
}

const focus = {
  /** The group that was clicked, and the one under the pointer. */
  chosen: NONE,
  previewed: NONE,
  /** The node that was clicked, and those that a search found. */
  node: NONE,
  matches: null,
  /** A flag for each node that stands out, or null if all do. */
  lit: null,
  listeners: [],

  get group() {
    return this.previewed === NONE ? this.chosen : this.previewed;
  },

  set(changes) {
    if (Object.entries(changes).every(([name, value]) => this[name] === value)) return;
    Object.assign(this, changes);
    const around = this.node === NONE ? null : [this.node, ...neighboursOf(this.node)];
    const lit = groups[this.group]?.nodes ?? around ?? this.matches;
    this.lit = lit && new Uint8Array(nodeCount);
    for (const node of lit ?? []) this.lit[node] = 1;
    for (const listener of this.listeners) listener();
  },
};

/** The colours of the style sheet, for what is drawn on a canvas. */
function theme() {
  const style = getComputedStyle(document.body);
  const [paper, ink] = ["--paper", "--ink"].map((name) => style.getPropertyValue(name));
  return { paper, ink, font: style.fontFamily };
}
