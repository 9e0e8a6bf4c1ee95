// The report of one capture.
const {analysis, figure, footage} = DATA, {attempts, quality} = analysis;
const HEADLINES = ["duration", "height_gained", "hand_moves", "foot_moves", "still_share", "hip_distance", "longest_reach", "longest_pause"];
const onWall = place => moved(analysis.world_to_wall, place);
const replay = new Replay(DATA.wall, time => [{figure, time}]), panel = el("div", {class: "panel"});
const seconds = (attempt, time) => `${(time - attempt.start).toFixed(2)} s`;
const momentOf = measure => measure.at == null ? {} : clickable(() => replay.jump(measure.at));
const flag = note => note && el("span", {class: "flag", title: capital(note)}, " ⚑");

function tiles({measures}) {
  return el("div", {class: "tiles"}, HEADLINES.map(name => measures[name]).filter(Boolean).slice(0, 6).map(measure =>
    el("div", {class: "tile", ...momentOf(measure)}, el("b", {}, amount(measure), flag(measure.note)), measure.label)));
}

function movesCard(attempt) {
  const hasDistance = attempt.moves.some(move => move.hip_distance != null);
  const rows = attempt.moves.map(move => {
    const split = move.limb.endsWith("hand") && attempt.splits.find(each => each.end === move.end && each.target === move.target);
    const holds = move.source === move.target ? `${move.target} again` : `${move.source ?? "–"} → ${move.target}`;
    return el("tr", {class: "move", ...clickable(() => replay.jump(move.end))},
      el("td", {}, dot(LIMB_COLOURS[LIMBS.indexOf(move.limb)]), capital(move.limb), flag(move.hidden && "the limb was hidden")),
      [holds, seconds(attempt, move.end), `${(move.end - move.start).toFixed(2)} s`, amount({value: move.reach, unit: "m"}),
        split ? `${(split.end - split.start).toFixed(2)} s` : "", hasDistance && amount({value: move.hip_distance, unit: "m"}),
      ].filter(text => text !== false).map(text => el("td", {}, text)));
  });
  replay.listeners.push(time => attempt.moves.forEach((move, k) => rows[k].classList.toggle("now", move.start < time && time <= move.end)));
  return card("Moves", table(["Limb", "Holds", "Lands at", "Takes", "Reach", "Split", ...hasDistance ? ["Hips to wall"] : []], rows),
    hint("Choose a move to see it. A split runs from the first touch of one hand hold to that of the next. ⚑ marks a limb or a climber that was hidden, so that the move is partly guessed."));
}

function measuresCard({measures, left_out}) {
  const rows = [...Object.values(measures), ...Object.values(left_out)].map(measure =>
    el("tr", momentOf(measure), el("td", {}, measure.label), el("td", {}, amount(measure)),
      el("td", {class: "note"}, measure.note && `${measure.value == null ? "Left out:" : "⚑ Unsure:"} ${measure.note}`)));
  return card("All measures", table(["Measure", "Value", ""], rows), hint(
    `Paths pass a ${analysis.filter}. Still means the hips under 0.2 m/s, and a pause is a second of that. ` +
    "Entropy is 0 for a straight line; it and jerk fall as climbing grows smoother. Compare them on one route only."));
}

function qualityCard() {
  const facts = [
    ["Captured from", DATA.sensors],
    ["Climber observed", `${quality.tracked} of ${quality.frames} frames`],
    ["Body height", `${quality.height.toFixed(2)} m`],
    quality.point_residual_mm != null && ["LiDAR to skin", `${quality.point_residual_mm.toFixed(0)} mm (10 to 20 is usual)`],
    quality.landmark_residual_px != null && ["Video to joints", `${quality.landmark_residual_px.toFixed(1)} pixels`],
    ...quality.found.map(text => ["Found", text]), ...quality.assumptions.map(text => ["Assumed", text]), ...quality.warnings.map(text => ["Warning", text]),
  ];
  return card("Quality of the capture", el("dl", {}, facts.filter(Boolean).map(([name, text]) => [el("dt", {}, name), el("dd", {}, text)])));
}

function showAttempt(attempt) {
  const {series, contacts} = attempt, path = series.centre_of_mass.map(onWall), trails = [{points: path, colour: PATH_COLOUR}];
  const holds = analysis.holds.flatMap(({name, position, for_hands}) => {
    const first = contacts.find(contact => contact.hold === name);
    return first ? [{name, place: onWall(position), minor: !for_hands, time: first.start}] : [];
  });
  replay.show({start: attempt.start, end: attempt.end, holds, trails});
  panel.replaceChildren(tiles(attempt),
    card("Route", routeChart(replay, holds, trails, time => path[placeOf(series.times, time)]),
      hint("Hand holds in the order of use, foot holds, and the path of the centre of mass.")),
    card("Over time", el("h3", {}, "On the holds"), contactChart(replay, attempt),
      el("h3", {}, "Height of the centre of mass"), lineChart(replay, attempt, path.map(place => place[2]), PATH_COLOUR),
      ...series.hip_distance ? [el("h3", {}, "Hips to wall"), lineChart(replay, attempt, series.hip_distance, "#00796b")] : [],
      hint(`Shaded stretches are pauses.${series.hip_distance ? "" : " The distance to the wall is left out: no LiDAR or scan measured the wall."}`)),
    movesCard(attempt), measuresCard(attempt), qualityCard());
  begin(attempt.start);
}

function showRecording() {
  const points = [...figure.times.keys()].filter(row => figure.valid[row]).map(row => [...figure.joints.subarray(72 * row, 72 * row + 3)]);
  replay.show({start: figure.times[0], end: figure.times.at(-1), holds: [], trails: [{points, colour: PATH_COLOUR}]});
  panel.replaceChildren(card("No time on the wall", el("p", {}, "Nobody was seen to hold on with their feet off the ground, so there is nothing to measure.")), qualityCard());
  begin(figure.times[0]);
}

const video = footage && el("video", {playsinline: "", src: URL.createObjectURL(new Blob([footage.video], {type: "video/mp4"}))});

function begin(time) {
  if (video) replay.listeners.push(now => video.seeking || (video.currentTime = Math.max(0, now - footage.start)));
  replay.jump(time);
}

if (video) {
  replay.stage.append(video);
  video.onseeked = () => Math.abs(video.currentTime + footage.start - replay.time) > 0.02 && video.currentTime > 0
    && replay.time - footage.start < video.duration && replay.seek(replay.time);
}
const tabs = attempts.length < 2 ? [] : attempts.map((attempt, k) => el("button", {"aria-pressed": k === 0, onclick: () => {
  tabs.forEach((tab, other) => tab.setAttribute("aria-pressed", other === k));
  showAttempt(attempt);
}}, `Attempt ${k + 1}`, el("small", {}, ` ${amount(attempt.measures.height_gained)} in ${amount(attempt.measures.duration)}`)));
document.body.append(
  el("header", {}, el("h1", {}, analysis.climber || analysis.take),
    el("p", {}, `${analysis.climber ? `${analysis.take} · ` : ""}Climbing report from ${DATA.sensors}`), el("nav", {}, tabs)),
  el("main", {}, replay.element, panel));
if (attempts.length) showAttempt(attempts[0]);
else showRecording();
