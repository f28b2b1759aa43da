// Writes the names of groups and nodes on the map, as many as fit, the most important first.

const MOST_GROUP_LABELS = 30;
const MOST_NODE_LABELS = 60;
/** Labels are tried for only so many of the groups, and of the nodes in view. */
const MOST_CANDIDATES = 300;

/** The member where a group is densest, judged by a sample. */
function heartOf(group) {
  const step = Math.ceil(group.nodes.length / 120);
  const sample = group.nodes.filter((_, at) => at % step === 0);
  const reach = group.nodes.length * data.spacing ** 2;
  const square = (a, b) => (nodes.x[a] - nodes.x[b]) ** 2 + (nodes.y[a] - nodes.y[b]) ** 2;
  const density = sample.map((a) => sample.reduce((sum, b) => sum + 1 / (reach + square(a, b)), 0));
  return sample[density.indexOf(Math.max(...density))];
}

class Labels {
  constructor(context, view) {
    Object.assign(this, { context, view, boxes: [] });
  }

  /** Takes the room for a box, if it is free and on the map. */
  claim(left, top, width, height) {
    const [right, bottom] = [left + width, top + height];
    const isFree =
      left > 0 &&
      top > 0 &&
      right < this.view.width &&
      bottom < this.view.height &&
      this.boxes.every(
        (box) => left > box.right || right < box.left || top > box.bottom || bottom < box.top,
      );
    if (isFree) this.boxes.push({ left, top, right, bottom });
    return isFree;
  }

  ofGroups() {
    const { context, view } = this;
    const candidates =
      focus.group === NONE ? groups.slice(0, MOST_CANDIDATES) : [groups[focus.group]];
    context.font = `600 12px ${view.theme.font}`;
    let written = 0;
    for (const group of candidates) {
      // The side of the square that the group's dots would fill.
      const side = Math.sqrt(group.nodes.length) * view.scale * data.spacing;
      const isMinor =
        (group.rank >= 12 || group.nodes.length < nodeCount / 200) && focus.group === NONE;
      if (written === MOST_GROUP_LABELS || (isMinor && side < 40) || group.size === 1) continue;
      group.heart ??= heartOf(group);
      const text = shortened(group.label, 36);
      const width = context.measureText(text).width + 18;
      const left = view.xs[group.heart] - width / 2;
      // A small group would be hidden by its own label.
      const top = view.ys[group.heart] - 11 - (group.nodes.length < 100 ? 0.8 * side + 14 : 0);
      if (!this.claim(left - 4, top - 3, width + 8, 28)) continue;
      context.beginPath();
      context.roundRect(left, top, width, 22, 11);
      Object.assign(context, {
        fillStyle: view.theme.paper,
        strokeStyle: group.color,
        lineWidth: 1.5,
      });
      context.globalAlpha = 0.92;
      context.fill();
      context.globalAlpha = 1;
      context.stroke();
      context.fillStyle = view.theme.ink;
      context.fillText(text, left + 9, top + 11.5);
      written++;
    }
  }

  ofNodes(candidates) {
    const { context, view } = this;
    Object.assign(context, { font: `11px ${view.theme.font}`, lineWidth: 4.5, lineJoin: "round" });
    Object.assign(context, { fillStyle: view.theme.ink, strokeStyle: view.theme.paper });
    let written = 0;
    for (const node of candidates.slice(0, MOST_CANDIDATES)) {
      const text = shortened(nodes.name[node], 32);
      const [x, y] = [view.xs[node] + view.radius * SIZES[sizeOf[node]] + 3, view.ys[node]];
      if (!this.claim(x - 12, y - 10, context.measureText(text).width + 20, 20)) continue;
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
      if (++written === MOST_NODE_LABELS) break;
    }
  }
}
