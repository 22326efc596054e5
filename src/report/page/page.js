// Shows one frame at a time, under the controls that choose it and its slices.

const dataIn = (element, kind) => JSON.parse(element.querySelector(`script.${kind}`).textContent);
const sections = Array.from(document.querySelectorAll("section"));
const scenes = sections.filter((section) => section.querySelector(".scene")).map((section) => new Scene(dataIn(section, "scene")));
const controls = document.querySelector(".controls");
const state = { point: [], fades: true };
let views = [];

const refresh = () => views.forEach((view) => view.refresh?.());
const append = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

// Returns a function that moves the slider as the reader would.
function addSlider(name, range, textOf, change) {
  const label = append(controls, "label", { className: "slider" });
  const text = append(label, "span");
  const input = append(label, "input", { type: "range", name, ...range });
  const move = (value) => {
    input.value = value;
    text.textContent = textOf(value);
    change(value);
  };
  input.oninput = () => {
    move(input.valueAsNumber);
    refresh();
  };
  return move;
}

// Returns a function that lists a frame's sources and distrusted sensors as buttons that bring them into view.
function addSlicing(scene) {
  const movers = scene.axes.map((_, axis) =>
    addSlider("xyz"[axis], { min: scene.lower[axis], max: scene.upper[axis], step: "any" },
              (value) => scene.coordinateText(axis, value), (value) => (state.point[axis] = value)));
  const moveTo = (point) => movers.forEach((move, axis) => move(point[axis]));
  moveTo(scene.markers[0]?.position ?? scene.lower.map((lower, axis) => lower + scene.extent[axis] / 2));
  const buttons = append(controls, "nav");
  return ({ markers, distrusted }) => {
    buttons.replaceChildren();
    for (const { name, position } of [...markers, ...distrusted.slice(0, 5)]) {
      append(buttons, "button", { textContent: name }).onclick = () => {
        moveTo(position);
        refresh();
      };
    }
  };
}

function addFading() {
  const label = append(controls, "label");
  append(label, "input", { type: "checkbox", name: "fade", checked: true }).onchange = (event) => {
    state.fades = event.target.checked;
    refresh();
  };
  label.append(" Fade what is within the noise");
}

function showFrame(frame) {
  for (const view of views) view.close();
  sections.forEach((section, k) => (section.hidden = k !== frame));
  views = Array.from(sections[frame].querySelectorAll("figure"), (element) => {
    const figure = dataIn(element, "figure");
    return figure.kind === "map" ? new MapView(element, figure, scenes[frame], scenes, state) : chartView(element, figure);
  });
  listPlaces?.(scenes[frame]);
}

for (const element of document.querySelectorAll("main > .figures > figure")) chartView(element, dataIn(element, "figure"));
const chooseFrame = sections.length > 1
  ? addSlider("frame", { min: 0, max: sections.length - 1 }, (frame) => sections[frame].dataset.name, showFrame)
  : showFrame;
const listPlaces = scenes[0]?.axes.length === 3 ? addSlicing(scenes[0]) : null;
if (scenes[0]?.fields.source_std) addFading();
if (sections.length > 0) chooseFrame(0);
refresh();
addEventListener("resize", refresh);
