import { action, api, byId, element } from "./common.js";

function item([plate, name], last) {
  return element("li", {}, element("div", {}, element("b", {}, plate), element("small", {}, name)), last);
}

function removeButton([plate]) {
  const button = element("button", { "aria-label": `Remove ${plate}` }, "Remove");
  button.onclick = action(async () => {
    if (confirm(`Remove ${plate}?`)) await loadKnown(api("known", "DELETE", { plate }));
  });
  return button;
}

export async function loadKnown(answer = api("known")) {
  const { own, fixed } = await answer;
  const items = [
    ...own.reverse().map((entry) => item(entry, removeButton(entry))),
    ...fixed.map((entry) => item(entry, element("small", {}, "in the settings"))),
  ];
  const none = element("li", { class: "hint" }, "No known plates yet. Those that you add open the gate.");
  byId("known-list").replaceChildren(...(items.length ? items : [none]));
}

byId("add").onsubmit = action(async ({ target: form }) => {
  await loadKnown(api("known", "POST", { plate: form.plate.value, name: form.owner.value }));
  form.reset();
});
byId("choose").onclick = () => byId("import").click();
byId("import").onchange = action(({ target: input }) =>
  loadKnown(api("known", "POST", input.files[0])).finally(() => { input.value = ""; }));
