// A frame's fields and sensors, and what they are at any point.

const OUTSIDE = -32768;

function dotsOf({ positions, readings, fitted, scores, names }) {
  const [axes, ...columns] = [positions.map(numbersOf), ...[readings, fitted, scores].map(numbersOf)];
  return names.map((name, k) => ({
    name, position: axes.map((axis) => axis[k]), reading: columns[0][k], fit: columns[1][k], score: columns[2][k],
  }));
}

class Scene {
  constructor(packed) {
    Object.assign(this, packed, { sensors: dotsOf(packed.sensors), distrusted: dotsOf(packed.distrusted) });
    this.extent = this.lower.map((lower, axis) => this.upper[axis] - lower);
    for (const field of Object.values(this.fields)) {
      field.pixels = Float64Array.from(new Int16Array(bytesOf(field.levels).buffer), (level) =>
        level === OUTSIDE ? NaN : field.origin + (field.reach * level * Math.abs(level)) / 32767 ** 2);
    }
    const { source, source_true: truth } = this.fields;
    if (!truth) return;
    const pixels = source.pixels.map((value, k) => value - truth.pixels[k]);
    const most = pixels.reduce((size, value) => (Math.abs(value) > size ? Math.abs(value) : size), 0);
    this.fields.source_error = { pixels, least: -most, most };
  }

  // Interpolated between the pixels inside the domain. NaN where those outside weigh more, or the field is absent.
  valueAt(name, point) {
    const pixels = this.fields[name]?.pixels;
    if (!pixels) return NaN;
    let [sum, inside] = [0, 0];
    for (let corner = 0; corner < 1 << this.lower.length; ++corner) {
      let [index, stride, weight] = [0, 1, 1];
      for (let axis = 0; axis < this.lower.length; ++axis) {
        const size = this.size[axis];
        const place = ((point[axis] - this.lower[axis]) / this.extent[axis] || 0) * size - 0.5;
        if (place < -0.501 || place > size - 0.499) return NaN;
        const pixel = Math.floor(place) + ((corner >> axis) & 1);
        weight *= 1 - Math.abs(place - pixel);
        index += stride * Math.min(Math.max(pixel, 0), size - 1);
        stride *= size;
      }
      if (Number.isNaN(pixels[index])) continue;
      sum += weight * pixels[index];
      inside += weight;
    }
    return inside >= 0.45 ? sum / inside : NaN;
  }

  coordinateText(axis, value) {
    return `${this.axes[axis]} = ${roundedText(value, this.extent[axis] / 300)}`;
  }

  // The lines that tell of a point on a map of some field; none outside the domain.
  linesAt(name, point) {
    const source = this.valueAt("source", point);
    if (Number.isNaN(source)) return [];
    const lines = [
      this.axes.map((_, axis) => this.coordinateText(axis, point[axis])).join(", "),
      `f = ${uncertainText(source, this.valueAt("source_std", point))}`,
    ];
    const label = { u: this.valueName, distance: "distance", blindness: "blindness", source_true: "true f", source_error: "error" }[name];
    if (!label) return lines;
    const { least, most } = this.fields[name];
    return [...lines, `${label} = ${roundedText(this.valueAt(name, point), (most - least) / 300)}`];
  }
}

