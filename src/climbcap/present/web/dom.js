// The page's data, and elements made from it. Text only ever enters as text.
const DATA = JSON.parse(document.getElementById("data").textContent, (_, value) => {
  if (!value?.packed) return value;
  const text = atob(value.base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new window[`${value.packed}Array`](bytes.buffer);
});

const LIMBS = ["left hand", "right hand", "left foot", "right foot"];
const LIMB_COLOURS = ["#e8710a", "#1a73e8", "#a8500a", "#0b4a9c"];
const PATH_COLOUR = "#c2185b";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter(child => child != null && child !== false));
  return element;
}
const el = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const card = (title, ...children) => el("section", {class: "card"}, el("h2", {}, title), children);
const hint = text => el("p", {class: "hint"}, text);
const dot = colour => el("span", {class: "dot", style: `background:${colour}`});
const capital = text => text[0].toUpperCase() + text.slice(1);

function table(heads, rows) {
  const head = el("thead", {}, el("tr", {}, heads.map(name => el("th", {}, name))));
  return el("div", {class: "scroll"}, el("table", {}, head, el("tbody", {}, rows)));
}

/** Attributes that make any element act as a button. */
function clickable(action) {
  return {tabindex: 0, "data-link": "", onclick: action, onkeydown: event => event.key === "Enter" && action()};
}

function amount({value, unit}) {
  if (value == null) return "–";
  if (unit === "share") return `${Math.round(100 * value)}%`;
  if (unit === "°") return `${Math.round(value)}°`;
  if (!unit) return Number.isInteger(value) ? `${value}` : value.toFixed(2);
  return `${value.toFixed(unit === "s" ? 1 : 2)} ${unit}`;
}

const moved = (matrix, [x, y, z]) => matrix.slice(0, 3).map(row => row[0] * x + row[1] * y + row[2] * z + row[3]);

function extent(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

/** The last place in rising `values` that is at most `value`, or the first. */
function placeOf(values, value) {
  let low = 0, high = values.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (values[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
