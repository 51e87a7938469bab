// Text from the reader or its users only ever becomes text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const drawn = ["rect", "polygon", "circle"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function say(text) {
  byId("message").textContent = text;
  byId("message").hidden = !text;
}

export function showLogin(needed) {
  byId("login").hidden = !needed;
  for (const part of document.querySelectorAll("main, nav")) part.hidden = needed;
}

export async function request(path, method = "GET", body = undefined) {
  const isFile = body instanceof Blob;
  let response;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: { "Content-Type": isFile ? "text/csv" : "application/json" },
      body: isFile ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(10000),
    });
  } catch {
    throw new Error("The reader does not answer.");
  }
  if (response.status === 401) showLogin(true);
  if (!response.ok) throw new Error(await response.json().then((answer) => answer.error, () => response.statusText));
  return response;
}

export const api = async (...parts) => (await request(...parts)).json();

// An event handler whose failure is shown to the user.
export const action = (work) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  say("");
  try {
    await work(event);
  } catch (error) {
    say(error.message);
  }
};

// Where in the camera's view a pointer is, as shares of the width and height.
export function pointed(event) {
  const { left, top, width, height } = byId("overlay").getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share) => Math.round(1000 * Math.min(1, Math.max(0, share))) / 1000);
}
