// Attempts on one route, against the first.
const {attempts, holds: positions, world_to_wall} = DATA.comparison, first = attempts[0];
const COLOURS = ["#e8710a", "#1a73e8", "#12a150", "#8e24aa", "#c2185b", "#00838f", "#795548", "#5f6368"];
const colourOf = k => COLOURS[k % COLOURS.length], onWall = place => moved(world_to_wall, place);
const named = (attempt, k) => [dot(colourOf(k)), attempt.name];
const signed = value => `${value > 0 ? "+" : "−"}${Math.abs(value).toFixed(2)}`;
const pacing = el("select", {id: "pacing", onchange: () => replay.draw()},
  el("option", {value: "holds"}, "in step, hold by hold"), el("option", {value: "race"}, "at their own pace"));
const shown = attempts.map(() => el("input", {type: "checkbox", checked: "", onchange: () => replay.draw()}));

/** Between the columns of rising (time, time) knots. */
function warped(knots, time, from = 0) {
  const k = Math.min(placeOf(knots.map(knot => knot[from]), time), knots.length - 2), [a, b] = [knots[k], knots[k + 1]];
  return a[1 - from] + (b[1 - from] - a[1 - from]) * (time - a[from]) / (b[from] - a[from] || 1);
}

const replay = new Replay(DATA.wall, time => attempts.flatMap((attempt, k) => {
  const own = pacing.value === "holds" ? warped(attempt.warp, time) : time - first.start + attempt.start;
  const actor = {figure: DATA.figures[attempt.figure], time: Math.max(attempt.start, Math.min(attempt.end, own)), tint: colourOf(k)};
  return k === 0 ? [actor] : shown[k].checked ? [{...actor, opacity: 0.55}] : [];
}));
const holds = positions.map((position, k) => {
  const taker = attempts.find(attempt => attempt.holds[k].time != null);
  return {name: `${k + 1}`, place: onWall(position), time: warped(taker.warp, taker.start + taker.holds[k].time, 1)};
});
const trails = attempts.map((attempt, k) => ({points: attempt.centre_of_mass.map(onWall), colour: colourOf(k)}));
const ends = attempts.flatMap(attempt => [first.start + attempt.end - attempt.start, warped(attempt.warp, attempt.end, 1)]);
replay.show({start: first.start, end: Math.max(...ends), holds, trails});

function standingCell({time, lost, skipped, unseen}) {
  if (time == null) return el("td", {class: "note"}, skipped ? "skipped" : unseen ? "not seen" : "not reached");
  return el("td", {}, `${unseen ? "by " : ""}${time.toFixed(2)} s `, Math.abs(lost) >= 0.05 && el("span", {class: lost > 0 ? "lost" : "won"}, signed(lost)));
}

function verdict(attempt, k) {
  const shared = attempt.holds.map((standing, hold) => ({...standing, hold: hold + 1})).filter(each => each.behind != null);
  const {behind, hold} = shared.at(-1) ?? {}, worst = shared.reduce((a, b) => b.lost > a.lost ? b : a, {lost: 0.1});
  const skipped = holds.filter((_, place) => attempt.holds[place].skipped && first.holds[place].time != null);
  const words = k === 0 ? "sets the pace." : hold == null ? "shares no hold with the first." : [
    Math.abs(behind) < 0.05 ? `is level at hold ${hold}.` : `is ${Math.abs(behind).toFixed(1)} s ${behind > 0 ? "behind" : "ahead"} at hold ${hold}.`,
    worst.hold && `Most was lost on the way to hold ${worst.hold}: ${worst.lost.toFixed(1)} s.`,
    skipped.length && `Skipped: ${skipped.map(each => each.name).join(", ")}.`].filter(Boolean).join(" ");
  return el("p", {}, el("label", {}, k > 0 && shown[k], el("b", {}, named(attempt, k))), ` ${words}`);
}

const methods = [...new Set(attempts.map(attempt => attempt.aligned_by).filter(Boolean))];
document.body.append(
  el("header", {}, el("h1", {}, "Comparison"),
    el("p", {}, `${attempts.length} attempts on one route${methods.length ? `, aligned by ${methods.join(" and ")}` : ""}`)),
  el("main", {}, replay.element, el("div", {class: "panel"},
    card("In short", attempts.map(verdict), el("label", {}, "Ghosts climb ", pacing)),
    card("Hold by hold", table(["Hold", ...attempts.map(named)], holds.map((hold, k) =>
      el("tr", {class: "move", ...clickable(() => replay.jump(hold.time))}, el("td", {}, hold.name), attempts.map(attempt => standingCell(attempt.holds[k]))))),
      hint("When a hand first took each hold, and the seconds lost (+) or won (−) against the first attempt since the last hold that both took.")),
    card("Route", routeChart(replay, holds, trails)),
    card("Measures", table(["Measure", ...attempts.map(named)], Object.entries(first.measures).map(([name, {label}]) =>
      el("tr", {}, el("td", {}, label), attempts.map(({measures}) =>
        el("td", {title: measures[name].note}, amount(measures[name]), measures[name].note && measures[name].value != null && " ⚑"))))),
      hint("⚑ rests on a hidden limb or a gap. – cannot be measured from that take.")))));
replay.jump(first.start);
