// Shows the status and the picture. It asks for each in turn, and for nothing while its tab is hidden.
import { Sketch } from "./sketch.js";

const PICTURE_PAUSE = 100, STATUS_PAUSE = 1000; // milliseconds
const MOST_DOTS = 4000;
const $ = (id) => document.getElementById(id);
const sketch = new Sketch(paint);
let status = null, view = null, dots = [];

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function fill(table, rows) {
  table.replaceChildren(...rows.map(([name, value]) => {
    const row = element("tr", "");
    row.append(element("th", name), element("td", value));
    return row;
  }));
}

function tally(counts) {
  return Object.entries(counts).filter(([, count]) => count).map(([label, count]) => `${count} ${label}`).join(", ") || "0";
}

function mean(measure, unit) {
  return measure.count ? `; mean ${(measure.sum / measure.count).toFixed(1)} ${unit}` : "";
}

async function ask(path) {
  // Against the origin, since fetch refuses a page's address that has the token in it.
  const url = new URL(path, location.origin + location.pathname);
  url.searchParams.set("camera", $("camera").value);
  const answer = await fetch(url, { signal: AbortSignal.timeout(10000) });
  if (!answer.ok) throw new Error(answer.statusText);
  return answer;
}

async function showStatus() {
  status = await (await ask("status.json")).json();
  document.title = $("device").textContent = status.device;
  Object.assign($("health"), { textContent: status.status, className: status.status });
  $("about").textContent = `cactus-edge ${status.version}` + (status.temperature === null ? "" : `, ${status.temperature.toFixed(0)} °C`);
  $("privacy").hidden = !status.privacy;
  $("problems").replaceChildren(...status.problems.map((text) => element("li", text)), ...status.notes.map((text) => element("li", text, "note")));
  const names = status.cameras.map((camera) => camera.name), menu = $("camera");
  if (JSON.stringify(names) !== JSON.stringify([...menu.options].map((option) => option.value))) {
    menu.replaceChildren(...names.map((name) => new Option(name, name, false, name === menu.value)));
  }
  const camera = status.cameras[menu.selectedIndex];
  sketch.use(camera.name, status.cameras.flatMap((each) => [each.name, ...Object.keys(each.lines), ...Object.keys(each.zones)]));
  if (camera.size) $("stage").style.setProperty("--aspect", camera.size[0] / camera.size[1]);
  $("notice").textContent = camera.state === "tracking" ? "" : `No picture: ${camera.problem ?? camera.state}`;
  fill($("facts"), [
    ["State", camera.state + (camera.size ? `, ${camera.size.join("×")}` : "")],
    ["Rate", `${camera.fps.toFixed(1)} frames a second`],
    ["Delay", `${(1000 * camera.delay).toFixed(0)} ms`],
    ["Dropped", `${camera.dropped} of ${camera.frames + camera.dropped}`],
    ["Bundle", camera.bundle ? `${camera.bundle.slice(0, 12)} (${camera.bundle_origin})` : "loading"],
    ["In view", tally(camera.objects)],
  ]);
  const counts = [
    ...Object.entries(camera.lines).flatMap(([name, line]) => Object.entries(line.crossings).map(
      ([way, byClass]) => [`${name} ${way}`, tally(byClass) + mean(line.speeds[way], camera.speed_unit)])),
    ...Object.entries(camera.zones).map(([name, zone]) => [name, `${tally(zone.occupancy)} now${mean(zone.dwell, "s")}`]),
  ];
  fill($("counts"), counts.length ? counts : [["None", "Draw a line or a zone."]]);
}

async function showPicture() {
  if (!status) return;
  const [jpeg, latest] = await Promise.all([ask("picture.jpg").then((answer) => answer.blob()), ask("view.json").then((answer) => answer.json())]);
  const picture = $("picture"), old = picture.src;
  if (jpeg.size) picture.src = URL.createObjectURL(jpeg);
  else picture.removeAttribute("src");
  if (jpeg.size) await picture.decode();
  URL.revokeObjectURL(old);
  view = latest;
  const feet = view.boxes.map(([left, , right, bottom]) => [(left + right) / 2, bottom]);
  dots = status.privacy ? [...dots, ...feet].slice(-MOST_DOTS) : [];
  paint();
}

function paint() {
  const canvas = $("overlay"), pen = canvas.getContext("2d");
  const width = canvas.clientWidth, height = canvas.clientHeight;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "600 14px system-ui, sans-serif";
  pen.fillStyle = "#ffffff55";
  for (const [x, y] of dots) pen.fillRect(x * width - 1, y * height - 1, 3, 3);

  function caption(text, [x, y], colour) {
    const place = [Math.max(Math.min(x + 7, width - pen.measureText(text).width - 4), 4), Math.max(y - 7, 16)];
    Object.assign(pen, { lineWidth: 3, strokeStyle: "#000", fillStyle: colour });
    pen.strokeText(text, ...place);
    pen.fillText(text, ...place);
  }

  function draw(shape, colour, filled, numbered) {
    const points = shape.points.map(([x, y]) => [x * width, y * height]), path = new Path2D();
    for (const point of points) path.lineTo(...point);
    path.closePath();
    Object.assign(pen, { lineWidth: 2, strokeStyle: colour, fillStyle: `${colour}30` });
    if (filled) pen.fill(path);
    pen.stroke(path);
    pen.fillStyle = colour;
    for (const [x, y] of points) pen.fillRect(x - 3, y - 3, 6, 6);
    if (numbered) points.forEach((point, index) => caption(`${index + 1}`, point, colour));
    else if (shape.name && points.length) caption(shape.name, points[0], colour);
  }

  for (const mask of view?.masks ?? []) draw(mask, "#ff6b6b", true);
  for (const zone of view?.zones ?? []) draw(zone, "#4fd1ff", true);
  if (view?.ground) draw(view.ground, "#c79bff", false, true);
  for (const line of view?.lines ?? []) draw(line, "#ffe14f");
  for (const shape of sketch.shown) draw(shape, "#ffffff", shape.polygon, shape.tool === "ground");
}

async function repeat(step, pause, failed) {
  for (;;) {
    if (!document.hidden) await step().catch(failed);
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

$("camera").onchange = () => {
  [view, dots] = [null, []];
  showStatus();
};
repeat(showPicture, PICTURE_PAUSE, () => $("picture").removeAttribute("src"));
repeat(showStatus, STATUS_PAUSE, () => {
  status = null;
  Object.assign($("health"), { textContent: "no answer", className: "" });
  $("notice").textContent = "The daemon does not answer.";
  $("picture").removeAttribute("src");
});
