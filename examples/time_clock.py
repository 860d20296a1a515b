"""A time clock: type your card number, look at the camera, and you are clocked in.

    export KIOSK_TOKEN=$(facegate kiosk add time-clock) KIOSK_KEY=$(facegate kiosk key)
    flask --app examples/time_clock.py run --port 8000
    facegate kiosk screen --app http://127.0.0.1:8000/    # open the link that this prints

`who_is_here` is all that an application needs. docs/guide/kiosk.md explains it.
"""

import json
import os
import secrets
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import jwt
from flask import Flask, render_template_string, request

API = os.environ.get("KIOSK_API", "http://127.0.0.1:8470/api/v1")
HEADERS = {"Authorization": f"Bearer {os.environ['KIOSK_TOKEN']}"}
KEY = os.environ["KIOSK_KEY"]


def who_is_here(card: str) -> str:
    nonce = secrets.token_urlsafe()
    question = json.dumps({"card": card, "nonce": nonce}).encode()
    answer = json.load(urlopen(Request(f"{API}/checks", question, HEADERS), timeout=90))
    if not answer["verified"]:
        raise PermissionError(answer["message"])
    claims = jwt.decode(answer["assertion"], jwt.Key.load(KEY, "ES256"), audience="time-clock")
    if claims["nonce"] != nonce:
        raise PermissionError("That answers another question.")
    return claims["name"]


app = Flask(__name__)

PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Time clock</title>
<style>
  html { background: white; font: 1.5rem system-ui; text-align: center }
  body { max-width: 14rem; margin: max(0px, 50vh - 7rem) auto 0 }
  h1, p { margin: .5rem 0 }
  @media (max-height: 420px) { html { font-size: 1.1rem } body { max-width: 22rem; margin-top: 0 } }
  input, button { box-sizing: border-box; width: 100%; margin-top: .5rem; padding: .5rem }
  input, button { font: inherit }
</style>
<h1>Time clock</h1>
<form method="post">
  <label>Card number
    <input id="card" name="card" required maxlength="40" autocomplete="off">
  </label>
  <button>Clock in</button>
</form>
<p id="news" role="status">{{ news }}</p>
<script>
  // Browsers ignore `autofocus` in another site's frame.
  card.focus();
  onfocus = onkeydown = () => card.focus();
  // The next person must not see the last one's name.
  setTimeout(() => news.replaceChildren(), 8000);
  // Nor may their card be joined to digits that someone has left behind.
  let forget;
  card.oninput = () => {
    news.replaceChildren();
    clearTimeout(forget);
    forget = setTimeout(() => (card.value = ""), 5000);
  };
  // A second Enter would abandon this check, and be told that the kiosk is busy with it.
  onsubmit = () => {
    card.readOnly = true;
    onsubmit = (again) => again.preventDefault();
  };
</script>
"""


@app.route("/", methods=["GET", "POST"])
def clock_in() -> str:
    news = ""
    if request.method == "POST":
        try:
            news = f"{who_is_here(request.form['card'])} clocked in at {time.strftime('%H:%M')}."
        except PermissionError as refusal:
            news = str(refusal)
        except (OSError, jwt.InvalidTokenError) as fault:
            # The cause is for whoever runs the clock, and not for the public.
            app.logger.error("%s %s", fault, fault.read() if isinstance(fault, HTTPError) else "")
            news = "Out of order: please ask for help."
    return render_template_string(PAGE, news=news)
