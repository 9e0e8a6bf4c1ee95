// Charts in SVG. A click on any of them shows that moment.
const GUTTER = 70, MARGIN = 10;

function ticks(low, high, most) {
  const rough = (high - low) / most || 1, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough), found = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) found.push(+(k * step).toFixed(6));
  return found;
}

/** A chart over the attempt's time, drawn anew at each width. `draw(x, height)` gives its shapes. */
function timeChart(replay, start, end, height, draw) {
  const chart = svg("svg", {class: "chart", height: height + 20});
  const cursor = svg("line", {class: "cursor", y2: height});
  const x = time => GUTTER + (time - start) / (end - start) * Math.max(1, chart.clientWidth - GUTTER - MARGIN);
  const follow = time => cursor.setAttribute("transform", `translate(${Math.max(GUTTER, x(time))})`);
  new ResizeObserver(() => {
    const axis = ticks(0, end - start, chart.clientWidth / 70).map(time => [
      svg("line", {class: "grid", x1: x(start + time), x2: x(start + time), y2: height}),
      svg("text", {x: x(start + time), y: height + 14, "text-anchor": "middle"}, `${time} s`)]);
    chart.replaceChildren(...[axis, draw(x, height), cursor].flat(3).filter(Boolean));
    follow(replay.time);
  }).observe(chart);
  chart.onpointerdown = chart.onpointermove = event => {
    const share = (event.clientX - chart.getBoundingClientRect().left - GUTTER) / (x(end) - GUTTER);
    if (event.buttons) replay.jump(start + share * (end - start));
  };
  replay.listeners.push(follow);
  return chart;
}

function contactChart(replay, {start, end, contacts}) {
  return timeChart(replay, start, end, 96, x => [
    LIMBS.map((limb, row) => svg("text", {y: 24 * row + 16}, capital(limb))),
    contacts.map(contact => {
      const row = LIMBS.indexOf(contact.limb), left = x(contact.start), width = Math.max(2, x(contact.end) - left);
      return [
        svg("rect", {x: left, width, y: 24 * row + 3, height: 18, rx: 3, fill: LIMB_COLOURS[row], opacity: contact.hidden ? 0.4 : 1}),
        width > 7 * contact.hold.length + 4 && svg("text", {class: "on", x: left + width / 2, y: 24 * row + 16}, contact.hold)];
    })]);
}

function lineChart(replay, {start, end, pauses, series: {times}}, values, colour) {
  const [least, most] = extent(values.filter(value => value != null)), pad = 0.08 * (most - least) + 0.02;
  const longestStep = Math.max(0.3, 3 * (end - start) / times.length);
  return timeChart(replay, start, end, 110, (x, height) => {
    const y = value => height * (most + pad - value) / (most - least + 2 * pad);
    const path = values.map((value, k) => value == null ? "" :
      `${values[k - 1] == null || times[k] - times[k - 1] > longestStep ? "M" : "L"}${x(times[k]).toFixed(1)},${y(value).toFixed(1)}`);
    return [
      pauses.map(([from, to]) => svg("rect", {class: "pause", x: x(from), width: x(to) - x(from), height})),
      ticks(least - pad, most + pad, 4).map(value => [
        svg("line", {class: "grid", x1: GUTTER, x2: x(end), y1: y(value), y2: y(value)}),
        svg("text", {x: GUTTER - 8, y: y(value) + 4, "text-anchor": "end"}, `${value} m`)]),
      svg("path", {class: "line", d: path.join(""), stroke: colour})];
  });
}

/** The route from the front. `holds` are [{name, place, minor, time}], and `trails` [{points, colour}]. */
function routeChart(replay, holds, trails, placeAt) {
  const places = [...holds.map(hold => hold.place), ...trails.flatMap(trail => trail.points)];
  const [[left, right], [bottom, top]] = [0, 2].map(axis => extent(places.map(place => place[axis])));
  const scale = Math.min(340 / (right - left + 0.5), Math.max(400, 70 * (top - bottom)) / (top - bottom + 0.5));
  const height = (top - bottom + 0.5) * scale;
  const x = place => 215 + (place[0] - (left + right) / 2) * scale, y = place => (top + 0.25 - place[2]) * scale;
  const now = svg("circle", {r: 6, fill: trails[0].colour, stroke: "#fff", "stroke-width": 2, cx: -99});
  if (placeAt) replay.listeners.push(time => filled(now, {cx: x(placeAt(time)), cy: y(placeAt(time))}, []));
  return svg("svg", {class: "route", viewBox: `0 0 400 ${height}`},
    ticks(bottom - 0.15, top + 0.15, 6).map(level => [
      svg("line", {class: "grid", x1: 38, x2: 400, y1: y([0, 0, level]), y2: y([0, 0, level])}),
      svg("text", {y: y([0, 0, level]) + 4}, `${level} m`)]),
    trails.map(({points, colour}) =>
      svg("polyline", {class: "line", stroke: colour, points: points.map(place => `${x(place).toFixed(1)},${y(place).toFixed(1)}`).join(" ")})),
    [...holds].reverse().map(({name, place, minor, time}) =>
      svg("g", {transform: `translate(${x(place)},${y(place)})`, ...clickable(() => replay.jump(time))},
        svg("circle", {r: minor ? 4 : 9, class: minor ? "foothold" : "hold"}),
        svg("text", minor ? {x: 6, y: 3, class: "small"} : {class: "on", y: 4}, name))),
    now);
}
