import { pause, showCamera } from "./camera.js";

const TITLES = { idle: "Welcome", accepted: "Verified", refused: "Not verified", cancelled: "Cancelled", away: "Out of service" };
const PROBE_MILLISECONDS = 2000;
const REST_MILLISECONDS = { used: 30000, untouched: 600000 };

const part = (id) => document.getElementById(id);
const frame = document.querySelector("iframe");

let latest = { phase: "idle", message: "" };
let applicationDown = false;
let loads = 0; // Of the frame, since it was last sent to its first page.
let used = false; // Since then.
let lastUsed = 0;

function show(scene = latest) {
  latest = scene;
  const down = scene.phase === "idle" && applicationDown;
  const { phase, message, fraction, title } = down ? { phase: "away", message: "It will be back by itself." } : scene;
  const checking = phase === "checking";
  const heading = checking ? message.replace(/\.$/, "") : title || TITLES[phase];
  document.body.dataset.phase = phase;
  if (frame) {
    frame.inert = phase === "away"; // An application that is covered must take no keys.
    if (frame.inert) frame.blur();
    else focusApplication();
  }
  // Screen readers repeat whatever is written, even if it is the same.
  if (part("title").textContent !== heading) part("title").textContent = heading;
  if (part("message").textContent !== (checking ? "" : message)) part("message").textContent = checking ? "" : message;
  part("progress").style.setProperty("--done", checking ? fraction || 0.2 : 0);
  part("progress").classList.toggle("circling", checking && !fraction);
}

/** A kiosk may have a keypad or a card reader, and nothing to click with. */
function focusApplication() {
  if (frame.src && !frame.inert && document.activeElement !== frame) frame.contentWindow?.focus();
}

function goToFirstPage() {
  [loads, used] = [0, false];
  frame.src = frame.dataset.src;
}

async function applicationWorks() {
  try {
    const options = { method: "HEAD", mode: "no-cors", cache: "no-store", signal: AbortSignal.timeout(10000) };
    await fetch(frame.dataset.src, options);
  } catch (error) {
    return error.name === "TimeoutError" && latest.phase === "checking"; // It may serve one request at a time.
  }
  const verdict = await fetch("application?refresh").then((answer) => answer.json()).catch(() => ({}));
  return !verdict.failing;
}

async function probe() {
  const works = await applicationWorks();
  applicationDown = !works;
  if (!works) frame.removeAttribute("src");
  else if (!frame.src) goToFirstPage();
  show();
}

/**
 * Nobody is there to press reload. What is in the frame cannot be read, and a restart between two
 * probes may have left the browser's error page there. So a frame that has been left alone for a
 * while is sent to its first page.
 */
async function keepApplicationUp() {
  frame.addEventListener("load", () => {
    if (!frame.src) return;
    [loads, lastUsed] = [loads + 1, performance.now()];
    focusApplication();
    probe();
  });
  while (frame.isConnected) {
    await probe();
    // A key or a touch in a frame activates the page around it too.
    if (navigator.userActivation?.isActive || latest.phase !== "idle") [used, lastUsed] = [true, performance.now()];
    const rest = used || loads > 1 ? REST_MILLISECONDS.used : REST_MILLISECONDS.untouched;
    if (frame.src && loads && performance.now() - lastUsed > rest) goToFirstPage();
    await pause(PROBE_MILLISECONDS);
  }
}

if (frame) keepApplicationUp();
showCamera(part("preview"), "preview.jpg", () => document.body.dataset.phase === "checking");

for (let seen = ""; ; ) {
  let problem = "Reconnecting…";
  try {
    const response = await fetch(`scene?refresh&seen=${seen}`, { signal: AbortSignal.timeout(10000) });
    if (response.ok) {
      const scene = await response.json();
      if (scene.version !== seen) show(scene);
      // An application that drops its request has probably stopped, and left an error page behind.
      if (scene.version !== seen && scene.phase === "cancelled" && frame?.src) goToFirstPage();
      seen = scene.version;
      continue;
    }
    if (response.status === 403) {
      problem = "This screen is no longer connected: ask an administrator.";
      frame?.remove();
    }
  } catch {
    // The console is restarting.
  }
  show({ phase: "away", message: problem });
  seen = "";
  await pause(1000);
}
