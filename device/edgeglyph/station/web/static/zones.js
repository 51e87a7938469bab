import { action, api, byId, element, pointed } from "./common.js";

const GRAB_PX = 24;
const overlay = byId("overlay");
let saved = { own: [], fixed: [] };
let zones = [];
let drawing = null;
let dragged = null;

export async function loadZones(answer = api("zones")) {
  saved = await answer;
  zones = structuredClone(saved.own);
  drawing = null;
  drawZones();
}

export function drawZones() {
  const { width, height } = overlay.viewBox.baseVal ?? { width: 0, height: 0 };
  const outline = (zone, kind) =>
    element("polygon", { points: zone.map(([x, y]) => `${x * width},${y * height}`).join(" "), class: kind });
  const handle = ([x, y]) => element("circle", { cx: x * width, cy: y * height, r: 7 * width / (overlay.clientWidth || 1) });
  byId("zone-shapes").replaceChildren(
    ...saved.fixed.map((zone) => outline(zone, "fixed")),
    ...zones.map((zone) => outline(zone, "")),
    ...(overlay.classList.contains("editing") ? zones.flat().map(handle) : []),
  );
  const changed = JSON.stringify(zones) !== JSON.stringify(saved.own);
  const state = zones.length + saved.fixed.length ? "Saved. Only plates inside a zone count." : "Without a zone, the whole view counts.";
  byId("zone-help").textContent = `${changed ? "Not saved yet." : state} Tap to place corners, and drag to move them.`
    + (saved.fixed.length ? " Dashed zones are set in the settings file." : "");
  byId("zone-save").disabled = !changed;
  byId("zone-undo").disabled = byId("zone-clear").disabled = !zones.length;
  byId("zone-new").disabled = !drawing;
}

overlay.addEventListener("pointerdown", (event) => {
  if (!overlay.classList.contains("editing")) return;
  const point = pointed(event);
  const distancePx = ([x, y]) => Math.hypot((x - point[0]) * overlay.clientWidth, (y - point[1]) * overlay.clientHeight);
  dragged = zones.flat().find((corner) => distancePx(corner) < GRAB_PX);
  if (!dragged) {
    if (!drawing) zones.push(drawing = []);
    drawing.push(dragged = point);
  }
  overlay.setPointerCapture(event.pointerId);
  drawZones();
});
overlay.addEventListener("pointermove", (event) => {
  if (!dragged) return;
  dragged.splice(0, 2, ...pointed(event));
  drawZones();
});
overlay.addEventListener("lostpointercapture", () => { dragged = null; });

const edit = (change) => () => {
  change();
  drawZones();
};
byId("zone-new").onclick = edit(() => { drawing = null; });
byId("zone-clear").onclick = edit(() => { [zones, drawing] = [[], null]; });
byId("zone-undo").onclick = edit(() => {
  zones.at(-1).pop();
  drawing = zones.at(-1).length ? zones.at(-1) : null;
  if (!drawing) zones.pop();
});
byId("zone-save").onclick = action(() => loadZones(api("zones", "PUT", zones)));
