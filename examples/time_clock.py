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
    claims = jwt.decode(answer["assertion"], KEY, ["ES256"], audience="time-clock")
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
  body { max-width: 14rem; margin: 20vh auto 0 }
  input, button { box-sizing: border-box; width: 100%; margin-top: .5rem; padding: .5rem }
  input, button { font: inherit }
</style>
<h1>Time clock</h1>
<form method="post">
  <label>Card number <input name="card" required autofocus autocomplete="off"></label>
  <button>Clock in</button>
</form>
<p role="status">{{ news }}</p>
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
            news = f"The clock is out of order: {fault}"
    return render_template_string(PAGE, news=news)
