import { pause, showCamera } from "./camera.js";

const TITLES = { idle: "Welcome", accepted: "Verified", refused: "Not verified", away: "Not available" };
const part = (id) => document.getElementById(id);

function show({ phase, message, fraction }) {
  const checking = phase === "checking";
  const title = checking ? message.replace(/\.$/, "") : TITLES[phase];
  document.body.dataset.phase = phase;
  // An application that is covered must take no keys.
  for (const frame of document.querySelectorAll("iframe")) {
    frame.inert = phase === "away";
    if (frame.inert) frame.blur();
  }
  // Screen readers repeat whatever is written, even if it is the same.
  if (part("title").textContent !== title) part("title").textContent = title;
  part("message").textContent = checking ? "" : message;
  part("progress").style.setProperty("--done", checking ? fraction || 0.2 : 0);
  part("progress").classList.toggle("circling", checking && !fraction);
}

/** Nobody is there to press reload, so wait for the application, and load it again after a gap. */
async function showApplication(frame) {
  for (;;) {
    try {
      await fetch(frame.dataset.src, { method: "HEAD", mode: "no-cors", cache: "no-store" });
      if (!frame.src) frame.src = frame.dataset.src;
    } catch {
      frame.removeAttribute("src");
    }
    await pause(3000);
  }
}

document.querySelectorAll("iframe").forEach(showApplication);
showCamera(part("preview"), "preview.jpg", () => document.body.dataset.phase === "checking");

for (let seen = ""; ; ) {
  let problem = "Reconnecting…";
  try {
    const response = await fetch(`scene?refresh&seen=${seen}`, { signal: AbortSignal.timeout(10000) });
    if (response.ok) {
      const scene = await response.json();
      if (scene.version !== seen) show(scene);
      seen = scene.version;
      continue;
    }
    if (response.status === 403) {
      problem = "This screen is no longer connected: ask an administrator.";
      document.querySelector("iframe")?.remove();
    }
  } catch {
    // The console is restarting.
  }
  show({ phase: "away", message: problem });
  seen = "";
  await pause(1000);
}
