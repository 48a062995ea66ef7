"""Takes the picture in docs/home-assistant.md, and checks that a real frontend draws the page's card.

It needs chromium on PATH, and playwright and home-assistant-frontend in Home Assistant's environment:

    .venv-home-assistant/bin/pip install playwright home-assistant-frontend==20261125.5
    HA_PYTHON=.venv-home-assistant/bin/python PYTHONPATH=tests .venv/bin/python tests/home_assistant/screenshot.py
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from support.broker import Broker
from support.kitchen import CARD, PAGE, Kitchen, nose

PICTURE = PAGE.parent / "images" / "home-assistant.png"

BROWSE = """
import json, shutil, sys
from playwright.sync_api import sync_playwright

url, token, device, card, picture = sys.argv[1:]
tokens = dict(access_token=token, token_type="Bearer", expires_in=1e9, expires=4e12, refresh_token="", hassUrl=url,
              clientId=url + "/")
DRAW = '''config => {
    const card = document.createElement("hui-card");
    Object.assign(card, {id: "drawn", config, hass: document.querySelector("home-assistant").hass});
    document.body.prepend(card);
    card.load();
}'''
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport=dict(width=1150, height=1700))
    page.route(lambda address: not address.startswith(url), lambda route: route.abort())
    page.add_init_script(f"localStorage.hassTokens = {json.dumps(json.dumps(tokens))}")
    page.add_init_script("localStorage.dockedSidebar = JSON.stringify('always_hidden')")
    page.goto(f"{url}/config/devices/device/{device}")
    page.get_by_text("Held-out score").first.wait_for()
    page.wait_for_load_state("networkidle")
    page.wait_for_timeout(3000)
    page.screenshot(path=picture, clip=dict(x=0, y=0, width=770, height=1545))
    page.evaluate(DRAW, json.loads(card))
    page.locator("#drawn").get_by_text("Last result").first.wait_for()
    assert page.locator("#drawn hui-warning, #drawn hui-error-card").count() == 0
"""


def main(folder):
    with Broker(embedded=False) as broker, Kitchen(folder, broker, ["frontend"]) as kitchen:
        ha = kitchen.ha
        kitchen.let_pass(60)
        kitchen.press("reset_baseline")
        for _ in range(3):
            kitchen.record("coffee", label="milk", category="dairy", freshness="fresh")
            kitchen.record("vanilla", label="milk", category="dairy", freshness="spoiled")
            kitchen.record("grape", label="salmon", category="fish", freshness="fresh")
        kitchen.train()
        kitchen.present("vanilla")
        ha.wait(nose("sensor", "freshness"), "spoiled")
        device = ha.render("{{ device_id('sensor.fridge_nose_label') }}")
        PICTURE.parent.mkdir(exist_ok=True)
        words = [ha.url, ha.token, device, json.dumps(CARD), PICTURE]
        subprocess.run([os.environ["HA_PYTHON"], "-c", BROWSE, *words], check=True)
    Image.open(PICTURE).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
