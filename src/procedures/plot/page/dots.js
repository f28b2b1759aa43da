// Draws the nodes by writing pixels. A canvas path for each is too slow for tens of thousands.

const LARGEST_RADIUS = 8;
const FADED = 0.14;
/** A dot is placed to this fraction of a pixel. */
const SUBPIXELS = 3;
/** The radius of a dot for each size, as a multiple of the usual. Hubs are larger. */
const SIZES = [1, 1.25, 1.6];

const sizeOf = new Uint8Array(nodeCount);
{
  const degreeAt = (share) => nodes.degree[byImportance[Math.floor(share * nodeCount)]];
  const [usual, large, largest] = [0.5, 0.1, 0.005].map(degreeAt);
  nodes.degree.forEach((degree, node) => {
    if (degree > 2 * usual) sizeOf[node] = (degree >= large) + (degree >= largest);
  });
}

/** Each node's colour as the low three bytes of a pixel. */
const pixelColors = Int32Array.from(allNodes, (node) => {
  const rgb = parseInt(colorOf(node).slice(1), 16);
  return (rgb >> 16) | (rgb & 0xff00) | ((rgb & 0xff) << 16);
});

/** The pixels that a dot covers, as offsets in an image, with the opacity of each. */
function stampOf(radius, partX, partY, stride, opacity) {
  const [shiftX, shiftY] = [partX, partY].map((part) => (part + 0.5) / SUBPIXELS);
  const [offsets, alphas, reach] = [[], [], Math.ceil(radius) + 1];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const cover = Math.min(1, radius + 0.5 - Math.hypot(x + 0.5 - shiftX, y + 0.5 - shiftY));
      if (cover > 0.04) {
        offsets.push(y * stride + x);
        alphas.push(Math.ceil(255 * cover * opacity));
      }
    }
  }
  return { offsets: Int32Array.from(offsets), alphas: Uint8Array.from(alphas) };
}

class Dots {
  /** The image reaches this many pixels past the canvas, so that no dot needs clipping. */
  margin = 0;

  constructor(canvas) {
    this.context = canvas.getContext("2d");
  }

  /** There are `ratio` pixels of the canvas to each of the page. */
  resize(width, height, ratio) {
    const { canvas } = this.context;
    [canvas.width, canvas.height] = [width, height].map((side) => Math.ceil(side * ratio));
    this.ratio = ratio;
    this.margin = 2 * (Math.ceil(LARGEST_RADIUS * ratio * SIZES.at(-1)) + 2);
    this.image = new ImageData(canvas.width + 2 * this.margin, canvas.height + 2 * this.margin);
    this.pixels = new Int32Array(this.image.data.buffer);
  }

  /** Draws the nodes where `view` has them. */
  draw(view) {
    this.pixels.fill(0);
    if (focus.lit) this.drawSome(view, FADED, 0);
    this.drawSome(view, 1, 1);
    this.context.putImageData(this.image, -this.margin, -this.margin);
  }

  /** Draws the nodes with that flag in `focus.lit`, or all if it has none. */
  drawSome({ xs, ys, radius }, opacity, litness) {
    const { pixels, margin, ratio } = this;
    const { width, height } = this.image;
    const { lit } = focus;
    const stamps = new Array(SIZES.length * SUBPIXELS ** 2).fill(null);
    const edge = margin / 2;
    for (let node = 0; node < nodeCount; node++) {
      if (lit !== null && lit[node] !== litness) continue;
      const x = xs[node] * ratio + margin;
      const y = ys[node] * ratio + margin;
      if (x < edge || y < edge || x >= width - edge || y >= height - edge) continue;
      const partX = ((x * SUBPIXELS) | 0) % SUBPIXELS;
      const partY = ((y * SUBPIXELS) | 0) % SUBPIXELS;
      const stamp = (sizeOf[node] * SUBPIXELS + partY) * SUBPIXELS + partX;
      stamps[stamp] ??= stampOf(radius * ratio * SIZES[sizeOf[node]], partX, partY, width, opacity);
      const { offsets, alphas } = stamps[stamp];
      const centre = (y | 0) * width + (x | 0);
      const color = pixelColors[node];
      for (let at = 0; at < offsets.length; at++) {
        const pixel = centre + offsets[at];
        const alpha = alphas[at];
        const below = pixels[pixel];
        pixels[pixel] =
          below === 0 || alpha === 255 ? color | (alpha << 24) : over(color, alpha, below);
      }
    }
  }
}

/** A colour laid over a pixel that is itself translucent. */
function over(color, alpha, below) {
  const total = alpha + (((below >>> 24) * (255 - alpha)) >> 8);
  const share = ((alpha << 8) / total) | 0;
  const redBlue = Math.imul(color & 0xff00ff, share) + Math.imul(below & 0xff00ff, 256 - share);
  const green = (color & 0xff00) * share + (below & 0xff00) * (256 - share);
  return ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00) | (total << 24);
}
