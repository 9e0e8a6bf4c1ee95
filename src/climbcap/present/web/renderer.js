// Meshes, skinned or not, in WebGL 2. The world has z up.
const VERTEX_SHADER = `#version 300 es
in vec3 vertices, normals, colours; in vec4 bones, weights;
uniform vec4 turns[24]; uniform vec3 joints[24], rest[24], eye; uniform mat3 axes; uniform vec2 zoom;
uniform bool skinned; out vec3 normal, colour;
vec3 turned(vec4 q, vec3 v) { return v + 2. * cross(q.xyz, cross(q.xyz, v) + q.w * v); }
void main() {
  vec3 p = skinned ? vec3(0) : vertices, n = skinned ? vec3(0) : normals;
  for (int k = 0; skinned && k < 4; k++) {
    int bone = int(bones[k]);
    p += weights[k] * (joints[bone] + turned(turns[bone], vertices - rest[bone]));
    n += weights[k] * turned(turns[bone], normals);
  }
  p = (p - eye) * axes; normal = n * axes; colour = colours;
  gl_Position = vec4(p.xy * zoom, p.z * 1.002 - .2, p.z);
}`;
const FRAGMENT_SHADER = `#version 300 es
precision mediump float; in vec3 normal, colour; uniform vec4 tint; uniform float opacity; out vec4 pixel;
void main() {
  vec3 n = normalize(normal); n *= n.z > .3 ? -1. : 1.;
  float light = .58 + .42 * max(dot(n, normalize(vec3(-.4, .6, -.7))), 0.) + .12 * abs(n.z);
  pixel = vec4(mix(colour, tint.rgb, tint.a) * light, 1) * opacity;
}`;

class Renderer {
  constructor(gl) {
    this.gl = gl;
    this.program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    this.uploaded = new Map();
  }

  begin({eye, axes, zoom}) {
    const gl = this.gl;
    gl.viewport(0, 0, gl.canvas.width, gl.canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniform3fv(this.uniform("eye"), eye);
    gl.uniformMatrix3fv(this.uniform("axes"), false, axes.flat());
    gl.uniform2fv(this.uniform("zoom"), zoom);
  }

  draw(mesh, {pose, tint, opacity = 1} = {}) {
    const gl = this.gl, kind = mesh.faces instanceof Uint16Array ? gl.UNSIGNED_SHORT : gl.UNSIGNED_INT;
    gl.bindVertexArray(this.uploaded.get(mesh) ?? this.upload(mesh));
    gl.uniform1i(this.uniform("skinned"), pose ? 1 : 0);
    gl.uniform1f(this.uniform("opacity"), opacity);
    gl.uniform4fv(this.uniform("tint"), tint ? [1, 3, 5].map(k => parseInt(tint.substr(k, 2), 16) / 255).concat(1) : [0, 0, 0, 0]);
    if (pose) {
      gl.uniform4fv(this.uniform("turns"), pose.turns);
      gl.uniform3fv(this.uniform("joints"), pose.joints);
      gl.uniform3fv(this.uniform("rest"), mesh.rest);
    }
    gl.drawElements(gl.TRIANGLES, mesh.faces.length, kind, 0);
  }

  upload(mesh) {
    const gl = this.gl, array = gl.createVertexArray();
    gl.bindVertexArray(array);
    const layouts = {
      vertices: [3, gl.FLOAT, false], normals: [3, gl.BYTE, true], colours: [3, gl.UNSIGNED_BYTE, true],
      bones: [4, gl.UNSIGNED_BYTE, false], weights: [4, gl.FLOAT, false],
    };
    for (const [name, layout] of Object.entries(layouts).filter(([name]) => mesh[name])) {
      const place = gl.getAttribLocation(this.program, name);
      gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ARRAY_BUFFER, mesh[name], gl.STATIC_DRAW);
      gl.enableVertexAttribArray(place);
      gl.vertexAttribPointer(place, ...layout, 0, 0);
    }
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, mesh.faces, gl.STATIC_DRAW);
    this.uploaded.set(mesh, array);
    return array;
  }

  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }
}

/** A figure's joints and bones at a time, or null where it was not observed. */
function poseAt(figure, time) {
  const {times, valid} = figure, before = placeOf(times, time), after = Math.min(before + 1, times.length - 1);
  let share = after > before ? Math.max(0, (time - times[before]) / (times[after] - times[before])) : 0;
  const row = share < 0.5 ? before : after;
  if (!valid[row]) return null;
  if (!valid[before] || !valid[after]) share = Math.round(share);
  const joints = new Float32Array(72).map(
    (_, k) => figure.joints[72 * before + k] * (1 - share) + figure.joints[72 * after + k] * share);
  const turns = new Float32Array(96);
  for (let k = 0; k < 96; k += 4) {
    const [a, b] = [before, after].map(place => [...figure.turns.subarray(96 * place + k, 96 * place + k + 4)]);
    const sign = Math.sign(a.reduce((sum, value, i) => sum + value * b[i], 0));
    const blend = a.map((value, i) => value * (1 - share) + sign * b[i] * share);
    turns.set(blend.map(value => value / Math.hypot(...blend)), k);
  }
  return {joints, turns, contact: figure.contact.subarray(4 * row, 4 * row + 4)};
}
