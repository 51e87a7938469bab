import { action, api, byId, element, showLogin } from "./common.js";
import { loadKnown } from "./known.js";
import { detailQuery, loadPicture, showSpots } from "./live.js";
import { loadVisits } from "./visits.js";
import { drawZones, loadZones } from "./zones.js";

const LOADERS = { live: loadZones, zones: loadZones, visits: loadVisits, known: loadKnown };
const currentTab = () => (Object.hasOwn(LOADERS, location.hash.slice(1)) ? location.hash.slice(1) : "live");
let opened = false;

const openTab = action(async () => {
  const tab = currentTab();
  for (const part of document.querySelectorAll("[data-tabs]")) part.hidden = !part.dataset.tabs.includes(tab);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  byId("overlay").classList.toggle("editing", tab === "zones");
  await LOADERS[tab]();
});

const showFaults = (faults) => byId("faults").replaceChildren(...faults.map((text) => element("p", {}, text)));

async function refresh() {
  const status = await api(`status?${detailQuery()}`);
  if (!opened) {
    opened = true;
    showLogin(false);
    await openTab();
  }
  document.title = byId("title").textContent = status.name;
  byId("rate").textContent = status.width ? `${status.width}×${status.height} · ${status.fps} fps` : "";
  showFaults(Object.entries(status.faults).map(([part, fault]) => `${part}: ${fault}`));
  if (currentTab() === "visits") await loadVisits({ quietly: true });
  if (byId("view").hidden) return;
  showSpots(status);
  drawZones();
  if (status.width) await loadPicture("picture", "view.jpg");
  if (status.width && currentTab() === "live") await loadPicture("detail", `detail.jpg?${detailQuery()}`);
}

byId("login").onsubmit = action(async ({ target: form }) => {
  await api("login", "POST", { password: form.password.value });
  form.reset();
  opened = false;
  await refresh();
});
window.onhashchange = openTab;

for (;;) {
  if (!document.hidden && byId("login").hidden) {
    await refresh().catch((error) => showFaults(byId("login").hidden ? [error.message] : []));
  }
  await new Promise((resolve) => setTimeout(resolve, byId("view").hidden ? 1000 : 150));
}
