import json
import os

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support.programs import need_program, run, train
from support.serving import SENTENCE, wait_for
from support.treebanks import SPANISH


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, server, model):
        self.browser.get(server.url)
        wait_for(lambda: self.texts("#model option"))
        Select(self.find("#model")).select_by_visible_text(model)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)"
        return self.browser.execute_script(script, selector)

    def paste(self, text, positions):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.browser.execute_script(script, self.find("#input"), text)
        wait_for(lambda: self.texts("#summary")[0].startswith(f"{positions} position"))

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def page():
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", *quiet]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(
        service=Service(need_program("chromedriver")), options=options
    ) as browser:
        browser.set_window_size(1200, 1100)
        yield Page(browser)


def test_expanded_words_are_shown_apart(page, model, serve):
    train(model, "-", "--format", "conllu", stdin=SPANISH)
    page.open(serve("--models", model), "m")
    page.paste("Vengo del mar.", 5)
    words = page.browser.execute_script(
        "return [...document.querySelectorAll('mark')].map(mark => mark.firstChild.textContent)"
    )
    assert words == ["Vengo", "de", "el", "mar", "."]


def test_spans_light_up_and_a_pin_changes_them(page, examples, serve):
    page.open(serve("--models", examples), "entities")
    page.find("#input").send_keys(SENTENCE)
    wait_for(lambda: page.texts("#summary")[0].startswith("7 positions"))
    assert [text.split()[0] for text in page.texts("mark small")] == ["PER", "LOC"]
    assert len(page.texts("td.best")) == 7 and len(page.texts("#alternatives li")) == 5
    page.find('td[title^="Ada as B-ORG"]').click()
    wait_for(lambda: page.texts("mark")[0].startswith("Ada LovelaceORG"))
    assert "Ada” is B-ORG" in page.texts("#why-title")[0]
    page.press(Keys.ENTER)
    wait_for(lambda: not page.texts("td.pinned"))
    page.press(Keys.ARROW_RIGHT)
    assert "Lovelace” is I-PER and not" in page.texts("#why-title")[0] and page.texts("#why li")
    page.press(Keys.ENTER)
    wait_for(lambda: page.texts("td.pinned"))


def test_markup_stays_text_and_the_copied_calls_work(page, serve, model):
    hostile = "<img/src=x/onerror=document.title=1>"
    train(model, "-", "--tokenizer", "whitespace", stdin=f"{hostile} <b>x</b>\nit's __proto__\n")
    page.open(serve("--models", model), "m")
    page.paste(f"{hostile} it's $(false)", 3)
    assert page.texts("main img, #spans b, #lattice b, #why-title b") == []
    assert page.texts("mark")[0].startswith(f"{hostile}<b>x</b>")
    assert page.browser.title == "chaintag playground"
    for tool in ("curl", "grpcurl"):
        need_program(tool)
        page.find(f"#copy-{tool}").click()
        reply = json.loads(run("bash", "-c", page.texts("#command")[0]).stdout)
        assert reply["results"][0]["tokens"] == [hostile, "it's", "$(false)"]


def test_chinese_and_long_input(page, examples, serve):
    page.open(serve("--models", examples), "words")
    page.paste("𠮷我们明天去上海", 8)
    assert [text.rstrip("0123456789.%") for text in page.texts("mark")][-3:] == [
        "明天",
        "去",
        "上海",
    ]
    page.paste("我们明天去上海。" * 700, 5600)
    assert len(page.texts("td.best")) == 60
    page.find("td.best").send_keys(Keys.END)
    assert len(page.texts("td.best")) == 20 and "“。”" in page.texts("#why-title")[0]
