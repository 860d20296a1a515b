// Pages are made on the server. This sends their forms without leaving the page, so that a refused
// one keeps what was typed, and keeps the live parts fresh. Its hooks are data attributes:
//
//   on a form or its button   confirm    ask this first
//   on a form                 into       put the answer's element with this ID in place of ours
//                             download   the answer is a file
//                             megabytes  the most that the server takes
//                             clock      send this device's time as `now`
//   on a button               without    leave out this field
//                             read-card  fill the form's `card` from the door's reader
//   on any element            live       refresh it every second
//                             load       fill it from this URL
//                             preview    show the camera at this URL

import { pause, showCamera } from "./camera.js";

const UNREACHABLE = "The console did not answer. Check the connection, and choose any files again.";

class Refused extends Error {}

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const all = (selector) => [...document.querySelectorAll(selector)];

async function ask(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { "X-Script": "1" } });
  if (!response.ok) throw new Refused((await response.json()).error);
  return response;
}

function problem(error) {
  const banner = document.createElement("p");
  banner.className = "banner bad problem";
  banner.setAttribute("role", "alert");
  banner.textContent = error instanceof Refused ? error.message : UNREACHABLE;
  return banner;
}

/** Run a button's task, once at a time, and show beside it what went wrong. */
async function busy(button, task) {
  if (button.form.querySelector("[aria-busy]")) return;
  all(".problem").forEach((banner) => banner.remove());
  button.setAttribute("aria-busy", "true");
  try {
    await task();
  } catch (error) {
    const banner = problem(error);
    const group = button.closest(".state, .heading, .items, .split, .actions, .row");
    const outer = group?.closest(".state, .heading") ?? group;
    if (outer) outer.after(banner);
    else button.before(banner);
    banner.scrollIntoView({ block: "nearest" });
  } finally {
    button.removeAttribute("aria-busy");
  }
}

function fields(form, button) {
  const body = new FormData(form, button);
  if (button.dataset.without) body.delete(button.dataset.without);
  if ("clock" in form.dataset) body.set("now", Date.now());
  const bytes = [...body.values()].reduce((sum, value) => sum + (value.size ?? 0), 0);
  if (bytes > form.dataset.megabytes * 2 ** 20) {
    throw new Refused(`That is over ${form.dataset.megabytes} MB. Send less at a time.`);
  }
  return body;
}

async function send(form, button) {
  const url = button.getAttribute("formaction") ?? form.getAttribute("action");
  const response = await ask(url, { method: "POST", body: fields(form, button) });
  if (response.headers.has("Location")) {
    location.assign(response.headers.get("Location"));
  } else if ("download" in form.dataset) {
    await save(response);
    form.reset();
  } else if (form.dataset.into) {
    const place = document.getElementById(form.dataset.into);
    place.replaceChildren(...parse(await response.text()).getElementById(place.id).childNodes);
    place.focus();
    if (!form.dataset.megabytes) form.reset();
  } else {
    await follow(response);
  }
}

async function save(response) {
  const link = document.createElement("a");
  link.download = /filename="(.*)"/.exec(response.headers.get("Content-Disposition"))[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

/** An enrolment at the camera answers with a line of JSON for each step. */
async function follow(response) {
  const guidance = document.getElementById("guidance");
  const progress = document.getElementById("progress");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const resting = guidance.textContent;
  try {
    for (let rest = "", read; !(read = await reader.read()).done; ) {
      const lines = (rest + read.value).split("\n");
      rest = lines.pop();
      for (const step of lines.map((line) => JSON.parse(line))) {
        if (step.error) throw new Refused(step.error);
        if (step.location) return location.assign(step.location);
        if (guidance.textContent !== step.guidance) guidance.textContent = step.guidance;
        progress.value = step.fraction;
      }
    }
    throw new Error("The enrolment was cut short.");
  } catch (error) {
    guidance.textContent = resting;
    progress.value = 0;
    throw error;
  }
}

async function readCard(button) {
  const { card, csrf } = button.form.elements;
  card.placeholder = "Hold it to the reader";
  try {
    const body = new URLSearchParams({ csrf: csrf.value });
    card.value = (await (await ask(button.dataset.readCard, { method: "POST", body })).json()).card;
  } finally {
    card.placeholder = "";
  }
}

async function load(place) {
  try {
    place.replaceChildren(...parse(await (await ask(place.dataset.load)).text()).body.childNodes);
  } catch (error) {
    place.replaceChildren(problem(error));
  }
}

async function keepFresh(parts) {
  const shown = new Map(parts.map((part) => [part, part.innerHTML]));
  const offline = document.getElementById("offline");
  for (;;) {
    await pause(1000);
    if (document.hidden) continue;
    try {
      const response = await fetch("?refresh", { signal: AbortSignal.timeout(10000) });
      if (response.redirected) return location.assign(response.url); // Signed out.
      const page = parse(await response.text());
      for (const part of parts) {
        const fresh = page.getElementById(part.id);
        if (fresh.innerHTML === shown.get(part)) continue;
        shown.set(part, fresh.innerHTML);
        part.replaceChildren(...fresh.childNodes);
      }
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const question =
    "clock" in form.dataset
      ? `This device says that it is ${new Date().toLocaleString()}. Is that right?`
      : (button.dataset.confirm ?? form.dataset.confirm);
  if (!question || confirm(question)) busy(button, () => send(form, button));
});

for (const button of all("[data-read-card]")) {
  button.addEventListener("click", () => busy(button, () => readCard(button)));
}
for (const image of all("[data-preview]")) showCamera(image, image.dataset.preview);
all("[data-load]").forEach(load);
if (all("[data-live]").length) keepFresh(all("[data-live]"));
