"""The papers' recipes on MUCT, and the report in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from facegate_trainer.cli.main import main
from facegate_trainer.recipe import RECIPES
from tests.support.system import apt


def trainer(*words):
    assert main(list(map(str, words))) == 0


def test_on_muct_the_bank_halves_the_error_and_int8_costs_little(shared_data, models, tmp_path):
    recipes = [f"--recipe={path.stem}" for path in sorted(RECIPES.glob("*.toml"))]
    trainer("evaluate", shared_data / "muct", "--out", tmp_path, "--models", models, *recipes)
    results = {each["name"]: each for each in json.loads((tmp_path / "results.json").read_text())}
    assert len(results) == len(recipes)
    assert results["ecoc-2001"]["eer"] <= results["lda-2001"]["eer"] / 2
    for name, result in results.items():
        assert result["eer"] == pytest.approx(result["float"]["eer"], abs=0.003), name


def test_reproduce_writes_every_table_and_reports_that_a_browser_shows(faces, models, tmp_path):
    trainer("reproduce", "--orl", faces[0][0].parents[1], "--out", tmp_path, "--models", models)
    tables = (tmp_path / "claims.md").read_text(encoding="utf-8")
    assert tables.count("\n### ") == 11
    assert "| vote | 1.25 / 0.66 |" in tables

    apt("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 400, "height": 800})
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        for protocol in ("lausanne", "banca"):
            page.goto((tmp_path / f"orl-{protocol}" / "report.html").as_uri())
            widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert len(widths) > 50
            assert min(widths) > 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 400
        assert not complaints
