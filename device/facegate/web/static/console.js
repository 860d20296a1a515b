// Pages are made on the server. This sends their forms without leaving the page, so that a refused
// one keeps what was typed, and keeps the live parts fresh. Its hooks are data attributes:
//
//   on a form or its button   confirm    ask this first
//   on a form                 into       put the answer's element with this ID in place of ours
//                             keep       and leave the form as it was filled in
//                             download   the answer is a file
//                             megabytes  the most that the server takes
//                             clock      send this device's time as `now`
//                             with       also send the fields of the form with this ID
//   on a button               without    leave out this field
//                             read-card  fill the form's `card` from the door's reader
//   on a list of choices      reader     the URL of each door at which to read it
//   on any element            live       refresh it every second, from this URL or else the page's
//                             load       fill it from this URL
//                             preview    show the camera at this URL
//
// Whatever has the class `outcome` is the result of an action, and goes when the next one begins.

import { pause, showCamera } from "./camera.js";

const UNREACHABLE = "The console did not answer. Check the connection, and choose any files again.";

class Refused extends Error {}
class Questioned extends Refused {}

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const clearOutcome = () => all(".outcome").forEach((outcome) => outcome.remove());

async function ask(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { "X-Script": "1" } });
  if (response.ok) return response;
  const { error, question } = await response.json();
  throw question ? new Questioned(error) : new Refused(error);
}

function problem(error) {
  const banner = document.createElement("p");
  banner.className = "banner bad outcome";
  banner.setAttribute("role", "alert");
  const pieces = (error instanceof Refused ? error.message : UNREACHABLE).split("`");
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  banner.append(...pieces.map((text, place) => (place % 2 ? code(text) : text)));
  return banner;
}

/** Run a button's task, once at a time, and show beside it what went wrong. */
async function busy(button, task) {
  if (button.form.querySelector("[aria-busy]")) return;
  clearOutcome();
  // A live part may be replaced during the task or after it, so its errors go outside it.
  const live = button.closest("[data-live]");
  button.setAttribute("aria-busy", "true");
  try {
    await task();
  } catch (error) {
    const banner = problem(error);
    const group = button.closest(".state, .heading, .items, .split, .actions, .row");
    const outer = live ?? group?.closest(".state, .heading") ?? group;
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
  if (form.dataset.with) {
    for (const pair of new FormData(document.getElementById(form.dataset.with))) body.set(...pair);
  }
  if ("clock" in form.dataset) body.set("now", Date.now());
  const bytes = [...body.values()].reduce((sum, value) => sum + (value.size ?? 0), 0);
  if (bytes > form.dataset.megabytes * 2 ** 20) {
    throw new Refused(`That is over ${form.dataset.megabytes} MB. Send less at a time.`);
  }
  return body;
}

async function send(form, button) {
  const url = button.getAttribute("formaction") ?? form.getAttribute("action");
  const body = fields(form, button);
  const response = await ask(url, { method: "POST", body }).catch((error) => {
    if (!(error instanceof Questioned && confirm(`${error.message} Go on all the same?`))) throw error;
    body.set("confirmed", "");
    return ask(url, { method: "POST", body });
  });
  if (response.headers.has("Location")) {
    await go(new URL(response.headers.get("Location"), location), form);
  } else if ("download" in form.dataset) {
    await save(response);
    form.reset();
  } else if (form.dataset.into) {
    const place = document.getElementById(form.dataset.into);
    place.replaceChildren(...parse(await response.text()).getElementById(place.id).childNodes);
    place.focus();
    if (!form.dataset.megabytes && !("keep" in form.dataset)) form.reset();
  } else {
    await follow(response);
  }
}

/** Show the page that follows a form. If that is this page, its other forms keep their edits. */
async function go(url, sent) {
  const edited = editedIn(document).filter((form) => form !== sent);
  if (url.pathname !== location.pathname || !edited.length) return leave(url);
  renew(document.querySelector("main"), parse(await (await ask(url)).text()).querySelector("main"), edited);
  history.replaceState(null, "", url);
  for (const form of edited.filter((form) => !form.querySelector(".unsaved"))) {
    const note = { className: "banner warn unsaved", textContent: "What you entered here is not saved yet." };
    form.append(Object.assign(document.createElement("p"), note));
  }
  scrollTo(0, 0);
}

/** Load another page. The action stays under way until then, so it cannot be sent twice. */
function leave(url) {
  location.assign(url);
  return pause(10000);
}

/** Give a part fresh contents, but leave these forms, the focus and whatever is open as they are. */
function renew(part, fresh, kept) {
  const focused = document.activeElement;
  const open = all("details[open] > summary", part).map((summary) => summary.textContent);
  part.replaceChildren(...fresh.childNodes);
  for (const form of kept) {
    // It keeps its old version, and so still notices another's change.
    all("form", part).find((other) => subject(other) === subject(form))?.replaceWith(form);
  }
  for (const summary of all("summary", part)) summary.parentNode.open ||= open.includes(summary.textContent);
  focused.focus({ preventScroll: true });
  all("[data-load]", part).forEach(load);
}

const editedIn = (part) => all("form[method=post]", part).filter(isEdited);

function isEdited(form) {
  return [...form.querySelectorAll("input, textarea, select")].some((control) => {
    if (control.options) {
      return control.selectedIndex !== Math.max([...control.options].findIndex((o) => o.defaultSelected), 0);
    }
    if (["checkbox", "radio"].includes(control.type)) return control.checked !== control.defaultChecked;
    return control.value !== control.defaultValue;
  });
}

/** What tells a form from the others on its page. */
function subject(form) {
  const hidden = [...form.querySelectorAll("[type=hidden]:not([name=version])")];
  return JSON.stringify([form.getAttribute("action"), hidden.map(({ name, value }) => [name, value])]);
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
        if (step.location) return await leave(step.location);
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

/** Wait for a card at the door. The rest of the form works meanwhile, and typing a number ends it. */
async function readCard(button) {
  const { card, csrf } = button.form.elements;
  const prompt = button.form.querySelector(".reading");
  const cancel = prompt.querySelector("button");
  const reading = new AbortController();
  const { signal } = reading;
  cancel.addEventListener("click", () => reading.abort(), { signal });
  card.addEventListener("input", () => reading.abort(), { signal });
  clearOutcome();
  [button.disabled, prompt.hidden] = [true, false];
  cancel.focus();
  try {
    const body = new URLSearchParams({ csrf: csrf.value });
    const url = button.form.querySelector("[data-reader]")?.value ?? button.dataset.readCard;
    card.value = (await (await ask(url, { method: "POST", body, signal })).json()).card;
  } catch (error) {
    if (!signal.aborted) prompt.after(problem(error));
  } finally {
    reading.abort();
    if (document.activeElement === cancel) card.focus();
    [button.disabled, prompt.hidden] = [false, true];
  }
}

async function load(place) {
  try {
    place.replaceChildren(...parse(await (await ask(place.dataset.load)).text()).body.childNodes);
  } catch (error) {
    place.replaceChildren(problem(error));
  }
}

/** Wait for the end of any press. It would be lost if its button moved or was replaced meanwhile. */
async function released() {
  while (document.querySelector(":is(a, button, summary, label):active")) await pause(50);
}

async function keepFresh() {
  const shown = new WeakMap(all("[data-live]").map((part) => [part, part.innerHTML]));
  const source = (part) => part.dataset.live || location.href;
  for (;;) {
    await pause(1000);
    if (document.hidden) continue;
    const [parts, offline] = [all("[data-live]"), document.getElementById("offline")];
    try {
      for (const address of new Set(parts.map(source))) {
        const url = new URL(address, location);
        url.searchParams.set("refresh", "");
        const response = await fetch(url, { signal: AbortSignal.timeout(10000) });
        if (response.redirected || [403, 404].includes(response.status)) {
          if (all("[aria-busy]").length) break; // An action of this page did it, and leads on.
          return location.reload(); // Signed out, demoted, or what it shows has been erased.
        }
        if (!response.ok) throw new Error(response.statusText);
        const page = parse(await response.text());
        await released();
        for (const part of parts.filter((part) => source(part) === address)) {
          const fresh = page.getElementById(part.id) ?? document.createElement("div");
          if (fresh.innerHTML === shown.get(part)) continue;
          shown.set(part, fresh.innerHTML);
          renew(part, fresh, [...editedIn(part), ...all("form:has([aria-busy])", part)]);
        }
      }
      await released();
      if (offline) offline.hidden = true;
    } catch {
      await released();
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

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-read-card]")) readCard(target);
});

for (const image of all("[data-preview]")) {
  showCamera(image, image.dataset.preview, () => !image.closest("details:not([open])"));
}
all("[data-load]").forEach(load);
keepFresh();
