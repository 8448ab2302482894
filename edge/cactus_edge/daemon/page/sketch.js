// Turns clicks on the picture into TOML. Nothing is sent to the daemon.
const TOOLS = {
  line: { table: "lines", points: 2, hint: "Click the line's two ends, on the ground." },
  zone: { table: "zones", points: 64, polygon: true, hint: "Click each corner in turn, then Done." },
  mask: { table: "masks", points: 64, polygon: true, hint: "Click round what is to be ignored, then Done." },
  ground: { table: "ground", points: 4, hint: "Click four spots on the ground, far apart; then type where each is." },
  length: { table: "ground", points: 2, hint: "Click the ends of something on the ground; then type its length." },
};
const SNAP = 0.01; // of the picture: a click this near an edge is on it
const $ = (id) => document.getElementById(id);

export class Sketch {
  #shapes = [];
  #open = null;
  #camera = null;
  #taken = [];
  #repaint;

  constructor(repaint) {
    this.#repaint = repaint;
    for (const button of $("tools").children) button.onclick = () => this.#begin(button.dataset.tool);
    $("overlay").onclick = (event) => this.#place(event);
    $("done").onclick = () => this.#close();
    $("undo").onclick = () => this.#undo();
    $("toml").onfocus = () => $("toml").select();
    this.#showControls();
  }

  get shown() {
    return [...this.#shapes, ...(this.#open ? [this.#open] : [])].filter((shape) => shape.camera === this.#camera);
  }

  use(camera, takenNames) {
    const changed = camera !== this.#camera;
    [this.#camera, this.#taken] = [camera, takenNames];
    if (changed) this.#close();
  }

  #begin(tool) {
    this.#close();
    const taken = [...this.#taken, ...this.#shapes.map((shape) => shape.name)];
    let number = 1;
    while (taken.includes(`${tool}${number}`)) number++;
    const name = TOOLS[tool].table === "ground" ? null : `${tool}${number}`;
    this.#open = { ...TOOLS[tool], tool, name, camera: this.#camera, points: [], values: [] };
    this.#changed();
  }

  #place(event) {
    if (!this.#open) return;
    const box = event.target.getBoundingClientRect();
    const share = (value) => (value < SNAP ? 0 : value > 1 - SNAP ? 1 : Number(value.toFixed(4)));
    this.#open.points.push([share((event.clientX - box.left) / box.width), share((event.clientY - box.top) / box.height)]);
    if (this.#open.points.length === TOOLS[this.#open.tool].points) this.#close();
    else this.#changed();
  }

  #close() {
    const shape = this.#open;
    if (shape && shape.points.length >= (shape.polygon ? 3 : TOOLS[shape.tool].points)) {
      const replaced = (other) => shape.table === "ground" && other.table === "ground" && other.camera === shape.camera;
      this.#shapes = [...this.#shapes.filter((other) => !replaced(other)), shape];
    }
    this.#open = null;
    this.#changed();
  }

  #undo() {
    if (this.#open?.points.length) this.#open.points.pop();
    else if (this.#open) this.#open = null;
    else this.#shapes.pop();
    this.#changed();
  }

  #changed() {
    this.#showControls();
    $("fields").replaceChildren(...this.#shapes.flatMap((shape) => this.#fields(shape)));
    this.#write();
  }

  #showControls() {
    for (const button of $("tools").children) button.ariaPressed = button.dataset.tool === this.#open?.tool;
    $("hint").textContent = this.#open?.hint ?? "An object is where the middle of its box's bottom edge is.";
    $("stage").classList.toggle("drawing", Boolean(this.#open));
    $("done").disabled = !(this.#open?.polygon && this.#open.points.length >= 3);
    $("undo").disabled = !this.#open && !this.#shapes.length;
  }

  #fields(shape) {
    const input = (holder, key, settings) => Object.assign(document.createElement("input"), settings, {
      value: holder[key] ?? "",
      oninput: (event) => {
        holder[key] = event.target.value;
        this.#write();
      },
    });
    const number = (index, placeholder) => input(shape.values, index, { type: "number", step: "any", placeholder });
    const row = (text, ...inputs) => {
      const label = document.createElement("label");
      label.append(text, ...inputs);
      return label;
    };
    if (shape.tool === "length") return [row("Length", number(0, "metres"))];
    if (shape.tool === "ground") {
      return shape.points.map((_, index) => row(`Point ${index + 1}`, number(2 * index, "x, metres"), number(2 * index + 1, "y, metres")));
    }
    return [row(`Name of the ${shape.tool}`, input(shape, "name", { maxLength: 64 }))];
  }

  #write() {
    const pairs = (points) => `[${points.map((point) => `[${point.join(", ")}]`).join(", ")}]`;
    $("toml").value = this.#shapes.map((shape) => {
      // A value that is not typed in yet is left as "?", which no config accepts.
      const value = (index) => (shape.values[index] ? Number(shape.values[index]) : "?");
      const lines = [`[[${shape.table}]]`, `camera = ${JSON.stringify(shape.camera)}`];
      if (shape.name !== null) lines.push(`name = ${JSON.stringify(shape.name.trim())}`);
      lines.push(`points = ${pairs(shape.points)}`);
      if (shape.tool === "length") lines.push(`length = ${value(0)}`);
      if (shape.tool === "ground") lines.push(`positions = ${pairs([0, 2, 4, 6].map((at) => [value(at), value(at + 1)]))}`);
      return `${lines.join("\n")}\n`;
    }).join("\n");
    this.#repaint();
  }
}
