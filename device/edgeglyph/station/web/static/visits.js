import { action, api, byId, element } from "./common.js";

let shown = [];
let asked = 0;

function outcome(visit) {
  const listed = visit.known_name ? `${visit.known_plate} (${visit.known_name})` : visit.known_plate;
  return {
    known: (visit.name || "Known") + (visit.opened ? " · gate opened" : ""),
    unsure: `Probably ${listed}, but not sure enough to open`,
    near_miss: `One character off ${listed}`,
    unknown: "Unknown",
  }[visit.event_type];
}

function item(visit) {
  const address = `api/visits/${visit.id}.jpg`;
  const time = new Date(visit.time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  return element("li", {},
    element("a", { href: address }, element("img", { src: address, alt: "No picture", loading: "lazy" })),
    element("div", {},
      element("b", {}, visit.text), " ",
      element("span", { class: "hint", title: "Confidence" }, visit.confidence.toFixed(4).slice(0, -2)),
      element("div", { class: visit.event_type }, outcome(visit)),
      element("small", {}, time),
    ));
}

export async function loadVisits({ older = false, quietly = false } = {}) {
  const query = `plate=${encodeURIComponent(byId("search").value)}`;
  const turn = quietly ? asked : ++asked;
  const { visits, more } = await api(`visits?${query}${older ? `&before=${shown.at(-1).id}` : ""}`);
  const unchanged = JSON.stringify(visits) === JSON.stringify(shown.slice(0, visits.length));
  // Someone who has paged back keeps their place.
  if (turn !== asked || (quietly && (unchanged || shown.length > visits.length))) return;
  shown = older ? [...shown, ...visits] : visits;
  const none = element("li", { class: "hint" }, byId("search").value ? "No such plate." : "No visits yet.");
  byId("visit-list").replaceChildren(...(shown.length ? shown.map(item) : [none]));
  byId("older").hidden = !more;
  byId("export").href = `api/visits.csv?${query}`;
}

byId("search").oninput = action(() => loadVisits());
byId("older").onclick = action(() => loadVisits({ older: true }));
