// The 3D replay and its clock, which every chart and table follows.
const TIP_JOINTS = [22, 23, 10, 11], FOCAL = 3.2, WIDEST_VIEW = 5.5;
const VIEWS = {Front: [0, 0.05], Angle: [-0.65, 0.15], Side: [-1.5, 0.03]};

class Replay {
  /** `cast(time)` gives [{figure, time, tint, opacity}]; the view follows the first. */
  constructor(wall, cast) {
    Object.assign(this, {wall, cast, listeners: [], playing: false, magnify: 1, view: [...VIEWS.Angle]});
    this.canvas = el("canvas");
    this.marks = el("canvas", {"aria-label": "3D replay. Drag to turn it."});
    const gl = this.canvas.getContext("webgl2");
    this.renderer = gl && new Renderer(gl);
    this.notice = el("div", {class: "notice"});
    const views = Object.keys(VIEWS).map(name => el("button", {onclick: () => this.turnTo([...VIEWS[name]])}, name));
    const zooms = [["+", 1.3], ["−", 1 / 1.3]].map(([name, factor]) =>
      el("button", {"aria-label": factor > 1 ? "Zoom in" : "Zoom out", onclick: () => {
        this.magnify *= factor;
        this.draw();
      }}, name));
    this.stage = el("div", {class: "stage"}, this.canvas, this.marks, this.notice, el("div", {class: "views"}, views, zooms));
    this.button = el("button", {id: "play", onclick: () => this.play(!this.playing)}, "Play");
    this.slider = el("input", {type: "range", step: "any", "aria-label": "Time", oninput: () => this.jump(+this.slider.value)});
    this.clock = el("output", {id: "clock"});
    this.speed = el("select", {"aria-label": "Speed"}, [1, 0.5, 0.25].map(value => el("option", {value}, `${value}×`)));
    const controls = el("div", {class: "controls"}, this.button, this.slider, this.clock, this.speed);
    this.element = el("section", {class: "replay card"}, this.stage, controls);
    this.marks.onpointerdown = event => this.marks.setPointerCapture(event.pointerId);
    this.marks.onpointermove = ({buttons, movementX, movementY}) => buttons && this.turnTo(
      [this.view[0] - movementX / 150, Math.max(-1.2, Math.min(1.4, this.view[1] + movementY / 150))]);
    new ResizeObserver(() => this.draw()).observe(this.stage);
  }

  /** `trails` are [{points, colour}], and `holds` [{name, place, minor}]. The clock counts from `zero`. */
  show({start, end, zero = start, holds, trails}) {
    Object.assign(this, {start, end, zero, holds, trails, listeners: []});
    Object.assign(this.slider, {min: start, max: end});
    const places = [...holds.map(hold => hold.place), ...trails.flatMap(trail => trail.points)];
    this.bounds = [0, 1, 2].map(axis => extent(places.map(place => place[axis])));
  }

  jump(time) {
    this.play(false);
    this.seek(time);
  }

  seek(time) {
    this.time = this.slider.value = Math.max(this.start, Math.min(this.end, time));
    this.clock.textContent = `${(this.time - this.zero).toFixed(2)} s`;
    this.draw();
    this.listeners.forEach(listener => listener(this.time));
  }

  play(playing) {
    this.playing = playing;
    this.button.textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.request);
    if (playing && this.time >= this.end) this.time = this.start;
    let before = performance.now();
    const tick = () => {
      const now = performance.now();
      this.seek(this.time + (now - before) / 1000 * this.speed.value);
      before = now;
      if (this.time >= this.end) this.play(false);
      else this.request = requestAnimationFrame(tick);
    };
    if (playing) tick();
  }

  turnTo(view) {
    this.view = view;
    this.draw();
  }

  camera(pose) {
    const aspect = this.canvas.width / this.canvas.height, [across, , tall] = this.bounds.map(([a, b]) => b - a + 1.2);
    const whole = Math.max(tall, across / aspect, 2.8), size = Math.min(whole, WIDEST_VIEW) / this.magnify;
    const middle = this.bounds.map(([a, b]) => (a + b) / 2), follow = Math.max(0, Math.min(1, 2 * (1 - size / whole)));
    if (pose || !this.target) this.target = middle.map((value, k) => value + (pose ? follow * (pose.joints[k] - value) : 0));
    const [yaw, pitch] = this.view, {sin, cos} = Math;
    const forward = [-sin(yaw) * cos(pitch), cos(yaw) * cos(pitch), -sin(pitch)];
    const axes = [[cos(yaw), sin(yaw), 0], [-sin(yaw) * sin(pitch), cos(yaw) * sin(pitch), cos(pitch)], forward];
    return {axes, eye: this.target.map((value, k) => value - forward[k] * size * FOCAL / 2), zoom: [FOCAL / aspect, FOCAL]};
  }

  draw() {
    if (this.time == null || !this.stage.clientWidth) return;
    const [width, height] = [this.stage.clientWidth, this.stage.clientHeight];
    for (const canvas of [this.canvas, this.marks]) {
      const size = {width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio)};
      if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    }
    const cast = this.cast(this.time).map(actor => ({...actor, pose: poseAt(actor.figure, actor.time)}));
    const camera = this.camera(cast[0].pose);
    this.renderer?.begin(camera);
    for (const actor of cast.filter(actor => actor.pose && !actor.opacity)) this.renderer?.draw(actor.figure, actor);
    if (this.wall) this.renderer?.draw(this.wall);
    for (const actor of cast.filter(actor => actor.pose && actor.opacity)) this.renderer?.draw(actor.figure, actor);
    this.notice.textContent = !this.renderer ? "This browser cannot draw the climber: it has no WebGL 2."
      : !cast[0].pose ? "The climber was not observed here." : this.wall ? "" : "The wall was not measured.";
    this.mark(camera, cast[0].pose, width, height);
  }

  mark({eye, axes, zoom}, pose, width, height) {
    const pen = this.marks.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    const pixel = place => {
      const [x, y, z] = axes.map(axis => axis.reduce((sum, value, k) => sum + value * (place[k] - eye[k]), 0));
      return z > 0 ? [(1 + x * zoom[0] / z) * width / 2, (1 - y * zoom[1] / z) * height / 2] : [NaN, NaN];
    };
    const circle = (place, radius) => {
      pen.beginPath();
      pen.arc(...pixel(place), radius, 0, 2 * Math.PI);
    };
    for (const {points, colour} of this.trails) {
      Object.assign(pen, {strokeStyle: colour, lineWidth: 1.5, lineJoin: "round", globalAlpha: 0.7});
      pen.beginPath();
      points.forEach(point => pen.lineTo(...pixel(point)));
      pen.stroke();
    }
    Object.assign(pen, {font: "600 10px system-ui", textAlign: "center", textBaseline: "middle", globalAlpha: 0.8});
    for (const {name, place, minor} of this.holds) {
      circle(place, minor ? 3 : 8);
      pen.fillStyle = "#26303b";
      pen.fill();
      pen.fillStyle = "#fff";
      if (!minor) pen.fillText(name, ...pixel(place));
    }
    Object.assign(pen, {strokeStyle: "#12a150", lineWidth: 3, globalAlpha: 1});
    for (const joint of TIP_JOINTS.filter((_, limb) => pose?.contact[limb])) {
      circle(pose.joints.subarray(3 * joint), 11);
      pen.stroke();
    }
  }
}
