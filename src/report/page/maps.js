// Draws a plane of a scene with equal axes and a colour bar, and tells what lies under the pointer.

const DIVERGING = ["#12386b", "#3f83bd", "#a9cde3", "#f5f3f0", "#f5b79a", "#d2553f", "#70101f"];
const SEQUENTIAL = ["#32135c", "#3d4d8c", "#257c8e", "#2fa884", "#8ccf4d", "#f8e84a"];
const DARKENING = ["#fbfaf4", "#e3dcc0", "#a79f96", "#5f5b73", "#25233d"];
const ALARM = "#e8590c";

// The red, green and blue at a fraction of the way along a colour bar.
function blend(stops, fraction) {
  const place = Math.min(Math.max(fraction, 0), 1) * (stops.length - 1);
  const first = Math.min(Math.floor(place), stops.length - 2);
  const part = (stop, at) => parseInt(stops[stop].slice(at, at + 2), 16);
  return [1, 3, 5].map((at) => part(first, at) + (place - first) * (part(first + 1, at) - part(first, at)));
}

// The colour bar of a field, which is the same in every frame.
function barOf(name, scenes) {
  if (name === "residual") return { least: -4, most: 4, stops: DIVERGING };
  if (name === "blindness") return { least: 0, most: 1, stops: DARKENING };
  const isSource = name === "source" || name === "source_true";
  const names = isSource ? ["source", "source_true"] : [name];
  const fields = scenes.flatMap((scene) => names.flatMap((each) => scene.fields[each] ?? []));
  const [least, most] = [Math.min(...fields.map((field) => field.least)), Math.max(...fields.map((field) => field.most))];
  const size = Math.max(-least, most) || 1;
  if (isSource || name === "source_error" || Math.min(-least, most) > 0.1 * size) return { least: -size, most: size, stops: DIVERGING };
  if (name !== "u") return { least: 0, most: size, stops: name === "distance" ? DARKENING : SEQUENTIAL };
  return most - least > 1e-8 * size ? { least, most, stops: SEQUENTIAL } : { least: least - size, most: most + size, stops: SEQUENTIAL };
}

// At most `count` round numbers in a range, and at least one.
function ticksIn(least, most, count) {
  const rough = (most - least) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((lead) => lead * power >= rough);
  const first = Math.ceil(least / step - 1e-9);
  const length = Math.floor(most / step + 1e-9) - first + 1;
  return length > 0 ? Array.from({ length }, (_, k) => (first + k) * step) : ticksIn(least, most, 2 * Math.max(count, 1));
}

// How much of its colour a value keeps: little at one standard deviation from zero, and all from two and a half.
function vividness(value, deviation) {
  const t = Math.min(Math.max((Math.abs(value) / deviation - 0.8) / 1.7, 0), 1);
  return Number.isNaN(t) ? 1 : 0.06 + 0.94 * t * t * (3 - 2 * t);
}

class MapView {
  // `state` is the page's: the point that the slices pass through, and whether colours fade.
  constructor(element, figure, scene, scenes, state) {
    Object.assign(this, { element, scene, state, field: figure.field, bar: barOf(figure.field, scenes) });
    [this.across, this.up, this.through] = figure.axes;
    this.isSlice = scene.axes.length === 3;
    this.canvas = element.querySelector("canvas");
    this.context = this.canvas.getContext("2d");
    this.heading = element.querySelector("h3");
    this.title = this.canvas.getAttribute("aria-label");
    this.readout = this.canvas.parentNode.appendChild(Object.assign(document.createElement("output"), { hidden: true }));
    element.classList.add("map");
    this.canvas.onpointermove = this.canvas.onpointerdown = (event) => this.tell(event.offsetX, event.offsetY);
    this.canvas.onpointerleave = (event) => (this.readout.hidden ||= event.pointerType === "mouse");
  }

  close() {
    this.readout.remove();
  }

  // Draws the map again if anything that it shows has changed.
  refresh() {
    const width = this.canvas.parentNode.clientWidth;
    const shown = [width, this.state.point[this.through], this.field === "source" && this.state.fades].join();
    if (shown === this.shown) return;
    this.shown = shown;
    this.readout.hidden = true;
    const level = this.isSlice && this.scene.coordinateText(this.through, this.state.point[this.through]);
    this.heading.textContent = level ? `${this.title}, ${level}` : this.title;
    this.lay(width);
    this.drawField();
    this.drawAxes();
    this.drawBar();
    this.drawPoints();
  }

  // Leaves the labels the room that they measure, and the rest to the picture. A thin domain gets margins.
  lay(width) {
    const { scene, context, bar } = this;
    const font = `12px ${Chart.defaults.font.family}`;
    const longest = Math.max(scene.extent[this.across], scene.extent[this.up]);
    const [x, y] = [this.across, this.up].map((axis) => {
      const span = Math.max(scene.extent[axis], 0.35 * longest);
      return { least: scene.lower[axis] - (span - scene.extent[axis]) / 2, span };
    });
    context.font = font;
    const room = (ticks) => Math.max(...ticks.map((tick) => context.measureText(numberText(tick)).width));
    bar.ticks = ticksIn(bar.least, bar.most, 7);
    const left = 28 + room(ticksIn(y.least, y.least + y.span, 8));
    const scale = Math.min((width - left - room(bar.ticks) - 32) / x.span, 440 / y.span);
    this.area = { left, top: 10, width: scale * x.span, height: scale * y.span, x, y, scale };
    x.ticks = ticksIn(x.least, x.least + x.span, this.area.width / (room(ticksIn(x.least, x.least + x.span, 8)) + 24));
    y.ticks = ticksIn(y.least, y.least + y.span, Math.min(this.area.height / 28, 8));
    this.size = [width, Math.max(this.area.height, 110) + 52];
    const density = Math.max(devicePixelRatio, 2); // sharp in print too
    [this.canvas.width, this.canvas.height] = this.size.map((side) => Math.round(side * density));
    context.scale(density, density);
    Object.assign(context, { font, textBaseline: "middle", lineJoin: "round" });
  }

  toCanvas(point) {
    const { left, top, height, x, y, scale } = this.area;
    return [left + scale * (point[this.across] - x.least), top + height - scale * (point[this.up] - y.least)];
  }

  toScene(column, row) {
    const { left, top, height, x, y, scale } = this.area;
    const point = [...this.state.point];
    point[this.across] = x.least + (column - left) / scale;
    point[this.up] = y.least + (top + height - row) / scale;
    return point;
  }

  colourOf(value) {
    return blend(this.bar.stops, (value - this.bar.least) / (this.bar.most - this.bar.least));
  }

  valueAt(point) {
    const { scene, field } = this;
    if (field === "residual") return 0 * scene.valueAt("source", point);
    const value = scene.valueAt(field, point);
    return field === "source" && this.state.fades ? value * vividness(value, scene.valueAt("source_std", point)) : value;
  }

  // With the edge of the domain in grey.
  drawField() {
    const { area, bar } = this;
    const [width, height] = [area.width, area.height].map((side) => Math.max(Math.round(side), 1));
    const palette = Array.from({ length: 255 }, (_, level) => [...blend(bar.stops, level / 254), 255]);
    const levels = new Float32Array(width * height).map((_, at) => {
      const point = this.toScene(area.left + (area.width * ((at % width) + 0.5)) / width,
                                 area.top + (area.height * (Math.floor(at / width) + 0.5)) / height);
      return Math.round(254 * Math.min(Math.max((this.valueAt(point) - bar.least) / (bar.most - bar.least), 0), 1));
    });
    const image = new ImageData(width, height);
    levels.forEach((level, at) => {
      const column = at % width;
      if (level >= 0) image.data.set(palette[level], 4 * at);
      else if ([column > 0 && at - 1, column < width - 1 && at + 1, at - width, at + width].some((k) => levels[k] >= 0)) {
        image.data.set([110, 120, 130, 255], 4 * at);
      }
    });
    const picture = Object.assign(document.createElement("canvas"), { width, height });
    picture.getContext("2d").putImageData(image, 0, 0);
    this.context.drawImage(picture, area.left, area.top, area.width, area.height);
  }

  // Centred on a place, or as near to it as the canvas allows.
  drawCentred(text, column, row, room = this.size[0]) {
    const half = Math.min(this.context.measureText(text).width, room) / 2;
    this.context.textAlign = "center";
    this.context.fillText(text, Math.min(Math.max(column, half), room - half), row, room);
  }

  drawAxes() {
    const { context, scene } = this;
    const { left, top, width, height, x, y, scale } = this.area;
    Object.assign(context, { strokeStyle: GREY, fillStyle: Chart.defaults.color, lineWidth: 1 });
    context.strokeRect(left, top, width, height);
    for (const tick of x.ticks) {
      const column = left + scale * (tick - x.least);
      context.strokeRect(column, top + height, 0, 4);
      this.drawCentred(numberText(tick), column, top + height + 14);
    }
    this.drawCentred(shortened(scene.axes[this.across], 40), left + width / 2, top + height + 32);
    context.textAlign = "right";
    for (const tick of y.ticks) {
      const row = top + height - scale * (tick - y.least);
      context.strokeRect(left, row, -4, 0);
      context.fillText(numberText(tick), left - 7, row);
    }
    context.save();
    context.transform(0, -1, 1, 0, 0, this.size[1]);
    this.drawCentred(shortened(scene.axes[this.up], 24), this.size[1] - top - height / 2, 8, this.size[1]);
    context.restore();
  }

  drawBar() {
    const { context, bar, area } = this;
    const [left, height] = [area.left + area.width + 12, Math.max(area.height, 110)];
    context.textAlign = "left";
    for (const tick of bar.ticks) {
      context.fillText(numberText(tick), left + 17, area.top + (height * (bar.most - tick)) / (bar.most - bar.least));
    }
    const gradient = context.createLinearGradient(0, area.top + height, 0, area.top);
    bar.stops.forEach((stop, k) => gradient.addColorStop(k / (bar.stops.length - 1), stop));
    Object.assign(context, { fillStyle: gradient }).fillRect(left, area.top, 12, height);
  }

  // Those in the plane, or within a twentieth of the domain's depth of it, with their places on the canvas.
  inView(items) {
    const offset = (item) => Math.abs(item.position[this.through] - this.state.point[this.through]);
    const near = items.filter((item) => !this.isSlice || offset(item) <= this.scene.extent[this.through] / 20);
    return near.map((item) => ({ ...item, at: this.toCanvas(item.position) }));
  }

  drawPoints() {
    const { context, scene, field } = this;
    this.sensors = ["u", "residual", "distance", "blindness"].includes(field) ? this.inView(scene.sensors) : [];
    this.distrusted = this.inView(scene.distrusted);
    this.markers = field === "source" ? this.inView(scene.markers.map((marker, k) => ({ ...marker, tag: k + 1 }))) : [];
    const radius = Math.min(5, Math.max(2, this.area.width / 4 / Math.sqrt(this.sensors.length)));
    Object.assign(context, { strokeStyle: "#1f293388", lineWidth: 0.5 });
    for (const { at, score } of this.sensors) {
      context.beginPath();
      context.arc(...at, field === "residual" ? radius : radius / 1.8, 0, 2 * Math.PI);
      context.fillStyle = field === "residual" ? `rgb(${this.colourOf(score)})` : "#ffffffbb";
      context.fill();
      context.stroke();
    }
    for (const { at, tag } of this.markers) this.drawMark("a5 5 0 0 1 10 0a5 5 0 0 1-10 0", [at[0] - 5, at[1]], INK, String(tag));
    this.distrusted.forEach(({ at, name }, k) => {
      this.drawMark("l10 10m0-10l-10 10", [at[0] - 5, at[1] - 5], ALARM, k < 5 ? name.replace(/ \(line \d+\)$/, "") : "");
    });
  }

  // A path and its tag, with a white halo that shows on any colour.
  drawMark(path, [column, row], colour, tag) {
    const { context, area } = this;
    const shape = new Path2D(`M${column} ${row}${path}`);
    Object.assign(context, { font: `bold 12px ${Chart.defaults.font.family}`, textAlign: "left", fillStyle: colour });
    const width = context.measureText(tag).width;
    const fitsRight = column + 13 + width <= area.left + area.width;
    const place = [fitsRight ? column + 13 : Math.max(column - 3 - width, 0), Math.max(row - 5, 8)];
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 4 }).stroke(shape);
    context.strokeText(tag, ...place);
    context.fillText(tag, ...place);
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.8 }).stroke(shape);
  }

  tell(column, row) {
    const distance = ({ at }) => Math.hypot(at[0] - column, at[1] - row);
    const nearest = (items) => items.filter((item) => distance(item) < 9).sort((a, b) => distance(a) - distance(b))[0];
    const [bad, marker] = [nearest(this.distrusted), nearest(this.markers)];
    const sensor = bad ?? nearest(this.sensors);
    const lines = this.scene.linesAt(this.field, this.toScene(column, row));
    if (marker) lines.push(`${marker.name}: ${marker.strength} in all`);
    if (sensor) {
      lines.push(`${sensor.name}${bad ? ", distrusted" : ""}: read ${numberText(sensor.reading, 6)}, fit ${numberText(sensor.fit, 6)}`);
    }
    const { readout } = this;
    Object.assign(readout, { textContent: lines.join("\n"), hidden: lines.length === 0 });
    readout.style.left = `${Math.max(Math.min(column - readout.offsetWidth / 2, this.size[0] - readout.offsetWidth), 0)}px`;
    readout.style.top = `${row - readout.offsetHeight - 18}px`; // above a finger
  }
}

