export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** Show the camera in an <img>, a frame at a time, whenever `wanted()`. */
export async function showCamera(image, url, wanted = () => true) {
  for (let frame = 0; image.isConnected; frame++) {
    if (document.hidden || !wanted()) {
      image.removeAttribute("src"); // The next person must not see the last one.
      await pause(50);
      continue;
    }
    const loaded = await new Promise((settle) => {
      image.onload = () => settle(true);
      image.onerror = () => settle(false);
      image.src = `${url}?refresh=${Date.now()}-${frame}`;
    });
    if (!loaded) image.removeAttribute("src");
    await pause(loaded ? 30 : 500);
  }
}
