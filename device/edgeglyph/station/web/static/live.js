import { action, api, byId, element, pointed, request } from "./common.js";

const GOOD_WIDTH_PX = 100;
const GOOD_SHARPNESS = 0.2;
let detailAt = [0.5, 0.5];
let lastRejected = null;

export const detailQuery = () => `x=${detailAt[0]}&y=${detailAt[1]}`;

export async function loadPicture(id, path) {
  const image = byId(id);
  const previous = image.src;
  image.src = URL.createObjectURL(await (await request(path)).blob());
  await image.decode().finally(() => URL.revokeObjectURL(previous));
}

function describe(spot, when = "") {
  const widthPx = spot.box[2] - spot.box[0];
  const advice = [
    widthPx < GOOD_WIDTH_PX && `Zoom in or move closer, for ${GOOD_WIDTH_PX} px or more.`,
    spot.sharpness < GOOD_SHARPNESS && "Soft: focus, or shorten the exposure.",
  ].filter(Boolean);
  const verdict = (spot.accepted ? `read, confidence ${spot.confidence.toFixed(2)}` : `rejected${when}`) + (spot.reason ? `${spot.accepted ? ", but" : ":"} ${spot.reason}` : "");
  const measures = `${widthPx} px wide · sharpness ${spot.sharpness.toFixed(2)}`;
  return element("li", {}, element("div", {},
    element("b", {}, spot.text || "?"), " ",
    element("span", { class: spot.accepted ? "good" : "bad" }, verdict),
    element("small", {}, measures),
    element("small", { class: "warn" }, advice.join(" ")),
  ));
}

export function showSpots(status) {
  byId("overlay").setAttribute("viewBox", `0 0 ${status.width ?? 16} ${status.height ?? 9}`);
  byId("boxes").replaceChildren(...status.spots.map(({ box: [x, y, right, bottom], accepted }) =>
    element("rect", { x, y, width: right - x, height: bottom - y, class: accepted ? "accepted" : "" })));
  const items = status.spots.map((spot) => describe(spot));
  // A car passes too quickly to read why it was rejected.
  if (status.spots.length) lastRejected = status.spots.some((spot) => spot.accepted) ? null : status.spots[0];
  else {
    items.push(element("li", { class: "hint" }, "No plate in view. Park a car where it should be read."));
    if (lastRejected) items.push(describe(lastRejected, " earlier"));
  }
  byId("spots").replaceChildren(...items);
  byId("focus").value = status.focus ?? 0;
  byId("focus-value").textContent = status.focus?.toFixed(2) ?? "";
  byId("test-relay").hidden = !status.relay;
}

byId("overlay").addEventListener("click", (event) => {
  if (!byId("overlay").classList.contains("editing")) detailAt = pointed(event);
});
byId("test-relay").onclick = action(async () => {
  if (confirm("This opens the gate. Go on?")) await api("relay", "POST", {});
});
