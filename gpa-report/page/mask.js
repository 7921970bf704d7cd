// @ts-check
// The pixels of a coverage picture.

/** A coverage is fainter than this where the draw is hidden. */
const LEAST_VISIBLE = 200;
const LARGEST_MASK = 1024;

/**
 * A picture's pixels, at its own size or at a given one. `undefined` if the file is damaged.
 * @param {Picture} picture
 * @param {number} [size]
 * @returns {Promise<ImageData | undefined>}
 */
function decode(picture, size) {
  return new Promise((resolve) => {
    const image = new Image();
    image.onerror = () => resolve(undefined);
    image.onload = () => {
      const [width, height] = [image.width, image.height].map((own) => size ?? Math.max(1, Math.min(own, LARGEST_MASK)));
      const context = pixelContext(width, height);
      context.imageSmoothingQuality = "high";
      context.drawImage(image, 0, 0, width, height);
      resolve(context.getImageData(0, 0, width, height));
    };
    image.src = picture.address;
  });
}

class Mask {
  /**
   * @param {ImageData} pixels
   * @param {boolean} isFlipped Whether to turn it upside down.
   * @param {number} least Fainter pixels are left out.
   */
  constructor({ width, height, data }, isFlipped, least) {
    this.width = width;
    this.height = height;
    /** Per pixel, its opacity: 0 where the draw is absent, and faint where it is hidden. */
    this.covered = new Uint8Array(width * height);
    let [count, sumX, sumY, left, top, right, bottom] = [0, 0, 0, width, height, 0, 0];
    for (let y = 0; y < height; y++) {
      for (let x = 0; x < width; x++) {
        const opacity = data[((isFlipped ? height - 1 - y : y) * width + x) * 4 + 3];
        if (opacity < least) continue;
        this.covered[y * width + x] = opacity;
        count++;
        sumX += x + 0.5;
        sumY += y + 0.5;
        left = Math.min(left, x);
        right = Math.max(right, x + 1);
        top = Math.min(top, y);
        bottom = y + 1;
      }
    }
    /** These three are in parts of the picture, from 0 to 1. */
    this.share = count / (width * height);
    this.mean = { x: sumX / count / width, y: sumY / count / height };
    this.box = { x: left / width, y: top / height, width: (right - left) / width, height: (bottom - top) / height };
  }

  /**
   * Whether it covers a point, given in parts of the picture.
   * @param {number} x
   * @param {number} y
   */
  covers(x, y) {
    return x >= 0 && x < 1 && this.covered[Math.floor(y * this.height) * this.width + Math.floor(x * this.width)] > 0;
  }

  /** @param {(x: number, y: number) => void} visit */
  each(visit) {
    const { width, height, covered } = this;
    for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) if (covered[y * width + x]) visit(x, y);
  }

  /**
   * A translucent fill with a solid outline, and hatching where the draw is hidden. The more it covers,
   * the more shows through.
   * @param {string} color
   */
  painted(color) {
    const { width, height, covered } = this;
    const context = pixelContext(width, height);
    const pixels = context.createImageData(width, height);
    const [fill, line] = [this.share > 0.5 ? 56 : 110, Math.ceil(width / 500)];
    this.each((x, y) => {
      const at = y * width + x;
      const isHidden = covered[at] < LEAST_VISIBLE;
      const least = isHidden ? 1 : LEAST_VISIBLE;
      const isInside = x >= line && x < width - line && covered[at - line] >= least && covered[at + line] >= least
        && covered[at - line * width] >= least && covered[at + line * width] >= least;
      const isHatch = (x + y) % (5 * line) < line;
      pixels.data[at * 4 + 3] = isHidden ? (isHatch || !isInside ? 190 : 24) : isInside ? fill : 255;
    });
    context.putImageData(pixels, 0, 0);
    context.globalCompositeOperation = "source-in";
    context.fillStyle = color;
    context.fillRect(0, 0, width, height);
    return context.canvas;
  }
}

/**
 * @param {number} width
 * @param {number} height
 */
function pixelContext(width, height) {
  const context = Object.assign(element("canvas", ""), { width, height }).getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}
