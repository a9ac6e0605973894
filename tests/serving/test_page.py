"""The page, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding import Paraphrase, Result
from fairseq_curriculum.decoding.selection import FAULTS
from support import REPOSITORY

MARKUP = "<img src=x onerror=alert(1)>"


def test_every_fault_has_plain_words():
    script = (REPOSITORY / "fairseq_curriculum/serving/page/page.js").read_text()
    assert set(FAULTS) < set(re.findall(r'^  "([a-z-]+)": "', script, re.MULTILINE))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_by_keyboard_on_a_phone_it_marks_edits_and_keeps_markup_as_text(tagged, serving):
    paraphraser, asked = Paraphraser.load(tagged), []
    systems = {"model": {"bleu": 61.25}, "copy": {"bleu": 40.0}}
    paraphraser.folder.settings["scores"] = {"split": "test", "sentences": 1200, "systems": systems}

    def stream(texts, **options):
        asked.append(options)
        found = (Paraphrase(text.replace("2 ", "to "), -1.0, ("loses-number",)) for text in texts)
        return [Result(text, (one,)) for text, one in zip(texts, found, strict=True)]

    paraphraser.stream = stream
    with serving(paraphraser, key="secret") as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        permissions = ["clipboard-read", "clipboard-write"]
        page = browser.new_page(viewport={"width": 360, "height": 700}, permissions=permissions)
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(client.url)
        expect(page.get_by_label("key")).to_be_focused()
        page.keyboard.type("secret")
        page.keyboard.press("Tab")
        expect(page.locator("#about")).to_contain_text(
            "1,200 held-out test sentences it scores 61.3"
        )
        page.keyboard.insert_text(f"go 2 {MARKUP}\nשלום 2 עולם\n{'长' * 200}")
        for keys in ("2", "i", "New York, cat", "dog\n"):
            page.keyboard.press("Tab")
            page.keyboard.type(keys)

        outputs = page.locator(".output")
        expect(outputs).to_have_count(3)
        assert asked == [
            {"n": 2, "style": "informal", "keep": ["New York", "cat"], "avoid": ["dog"]}
        ]
        assert outputs.first.locator("del, ins").all_inner_texts() == ["2", "to"]
        expect(outputs.first).to_contain_text("A number of the source is missing.")
        assert page.locator("img").count() == 0
        direction = "line => getComputedStyle(line).direction"
        assert outputs.nth(1).locator(".text").evaluate(direction) == "rtl"
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        outputs.first.get_by_role("button").press("Enter")
        expect(outputs.first.get_by_role("button")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == f"go to {MARKUP}"

        background = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(background)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(background) != light
        assert all(url.startswith(client.url) for url in fetched)
        browser.close()
