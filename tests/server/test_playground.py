import json
import os
import shutil
import signal

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support.programs import ROOT, chaintag, need_program, run, train, write
from support.serving import SENTENCE, certificate, wait_for
from support.treebanks import SPANISH


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, server, model):
        self.browser.get(server.url)
        wait_for(lambda: self.texts("#model option"))
        self.browser.execute_script("sessionStorage.clear()")
        Select(self.find("#model")).select_by_visible_text(model)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)"
        return self.browser.execute_script(script, selector)

    def type(self, text):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.browser.execute_script(script, self.find("#input"), text)

    def paste(self, text, positions):
        self.type(text)
        self.settle()
        assert self.texts("#summary")[0].startswith(f"{positions} position")

    def settle(self):
        wait_for(lambda: self.texts("#model option") and not self.texts("body.stale"))

    def shows(self, selector):
        return self.find(selector).text

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def page():
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", *quiet]:
        options.add_argument(flag)
    # The tests make their own certificates.
    options.accept_insecure_certs = True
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
    page.find("#input").clear()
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
    assert len(page.texts(".word")) == 200
    page.paste("我们明天去上海。" * 300 + "北京" + "我们明天去上海。" * 300, 4802)
    page.find("#find").send_keys("北京", Keys.ENTER)
    assert page.texts(".word.chosen") == page.texts("th.chosen") == ["北"]
    page.paste("Nothing here is like what it was trained on " * 300, 10500)
    assert "knows almost none" in page.shows("#warning")


def test_it_opens_on_a_tagged_example_of_every_model(page, serve, tmp_path):
    shutil.copytree(ROOT / "tests/store/v1", tmp_path / "models")
    chaintag(
        "train",
        "-",
        "-m",
        tmp_path / "models/given.ctag",
        "--example",
        "Ada ran",
        stdin="Ada\tN\nran\tV\n",
    )
    page.browser.get(serve("--models", tmp_path / "models", "--max-nbest", 3).url)
    page.settle()
    assert page.find("#input").get_attribute("value") == "Ada ran" and page.shows("#about")
    assert len(page.texts("#alternatives li")) == 3
    page.find(".word:last-of-type").click()
    assert "“Ada” is N" in page.shows("#why-title") and "the next label is V" in page.shows("#why")
    names = page.texts("#model option")
    assert len(names) > 6
    for name in names:
        Select(page.find("#model")).select_by_visible_text(name)
        page.settle()
        assert page.texts("td.best") and not page.shows("#error") + page.shows("#warning"), name
    for name, text, message in (
        ("crfsuite", "A sentence", "press Example"),
        ("template", "a b\nc d e f", "Row 2 has 4"),
    ):
        Select(page.find("#model")).select_by_visible_text(name)
        page.type(text)
        page.settle()
        assert message in page.shows("#error")


def test_it_follows_the_server(page, serve, tmp_path, entities):
    shutil.copy(entities, write(tmp_path / "models/a.ctag", ""))
    server = serve("--models", tmp_path / "models")
    page.open(server, "a")
    page.paste("We flew", 2)
    page.browser.refresh()
    page.settle()
    assert page.texts(".word") == ["We", "flew"]
    shutil.copy(entities, tmp_path / "models/b.ctag")
    wait_for(lambda: page.texts("#model option") == ["a", "b"])
    (tmp_path / "models/b.ctag").unlink()
    wait_for(lambda: page.texts("#model option") == ["a"])

    server.process.send_signal(signal.SIGSTOP)
    page.type("We flew home")
    wait_for(lambda: "Waiting" in page.shows("#summary"))
    assert page.texts("body.stale")
    server.kill()
    wait_for(lambda: "not answering" in page.shows("#error"))
    serve("--models", tmp_path / "models", http_port=server.http_port)
    wait_for(lambda: page.shows("#summary").startswith("3 positions") and not page.shows("#error"))


def test_on_a_phone_a_second_tap_meets_the_same_cell(page, serve, english):
    page.browser.set_window_size(390, 700)
    try:
        page.open(serve("--models", english), english.stem)
        page.paste("Time flies like an arrow", 5)
        page.browser.execute_script(
            "arguments[0].scrollIntoView({block: 'center'})", page.find("td.best")
        )
        cell = "document.querySelector('td[title^=\"flies as NOUN\"]')"
        place = f"return JSON.stringify({cell}.getBoundingClientRect())"
        page.find('td[title^="flies as NOUN"]').click()
        before = json.loads(page.browser.execute_script(place))
        wait_for(lambda: page.texts("td.pinned"))
        page.find('td[title^="flies as NOUN"]').click()
        wait_for(lambda: not page.texts("td.pinned"))
        assert json.loads(page.browser.execute_script(place)) == pytest.approx(before, abs=1)
    finally:
        page.browser.set_window_size(1200, 1100)


def test_over_tls_with_a_token(page, serve, tmp_path, entities):
    cert, key = certificate(tmp_path, "server")
    token = write(tmp_path / "token", "a-long-enough-secret-token\n")
    server = serve(
        "--models", entities, "--tls-cert", cert, "--tls-key", key, "--token-file", token
    )
    page.browser.get(f"https://localhost:{server.http_port}/")
    wait_for(lambda: "Token field" in page.shows("#error"))
    page.find("#token").send_keys(token.read_text())
    page.settle()
    page.paste("We flew", 2)
    trusting = os.environ | {
        "TOKEN": token.read_text().strip(),
        "SSL_CERT_FILE": str(cert),
        "CURL_CA_BUNDLE": str(cert),
    }
    for tool in ("curl", "grpcurl"):
        need_program(tool)
        page.find(f"#copy-{tool}").click()
        reply = json.loads(run("bash", "-c", page.texts("#command")[0], env=trusting).stdout)
        assert reply["results"][0]["tokens"] == ["We", "flew"]


def test_the_report_keeps_text_as_text_and_filters_its_mistakes(page, tmp_path, model):
    hostile = "</td><img/src=x/onerror=document.title=1>"
    train(model, "-", stdin=f"{hostile}\t<b>\nran\tV\n")
    data = write(tmp_path / '"><i>.txt', f"{hostile}\tV\n\nran\t</script>\n")
    chaintag("eval", "-m", model, data, "--against", model, "--html", tmp_path / "report.html")
    page.browser.get((tmp_path / "report.html").as_uri())
    assert page.texts("img, b, i") == [] and page.browser.title == "chaintag evaluation"
    assert sorted(page.texts("mark")) == [hostile, "ran"] and len(page.texts("svg")) == 2
    assert page.texts(".matrix tbody th") == ["</script>", "<b>", "V"]
    assert page.texts(".matrix tbody td") == ["", "", "1", "", "", "", "", "1", ""]
    page.find("input").send_keys("SCRIPT")
    assert page.texts("tr:not([hidden]) mark") == ["ran"]
