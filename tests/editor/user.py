"""A person at one tab of the editor."""

import re

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
expect.set_options(timeout=30_000)

FORK = """# Ads and the season
treatment: ads
outcome: sales
season -> ads, sales  # by month
ads -> sales
season = normal(0, 1)
ads = bernoulli(logistic(2*season))
sales = 3*ads + 5*season + normal(0, 1)
"""
PASTE = """(text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const event = new ClipboardEvent("paste", { clipboardData, bubbles: true });
  document.getElementById("canvas").dispatchEvent(event);
}"""


class User:
    def __init__(self, tab):
        self.tab, self.text = tab, tab.locator("#text")

    def open(self, editor):
        self.tab.goto(editor.address)
        return self.ready()

    def reload(self):
        self.tab.reload()
        return self.ready()

    def ready(self):
        self.tab.wait_for_selector("#verdict > *")
        return self

    def new_tab(self, editor):
        return User(self.tab.context.new_page()).open(editor)

    def settle(self):
        """Wait until the page has done all that it was asked to."""
        self.tab.evaluate("import('./static/store.js').then((store) => store.whenSettled(() => {}))")

    def returns(self):
        """Come back to the window, which makes the page look at the file."""
        self.tab.bring_to_front()
        with self.tab.expect_request_finished(lambda request: request.url.endswith("/stored")):
            self.tab.evaluate("dispatchEvent(new Event('focus'))")
        self.settle()

    def types(self, line):
        self.text.focus()
        self.keys("Control+End")
        self.tab.keyboard.insert_text(line)

    def pastes(self, text):
        self.tab.evaluate(PASTE, text)

    def downloads(self, button):
        with self.tab.expect_download() as download:
            button.click()
        return download.value.path().read_text()

    def node(self, name):
        return self.tab.locator(f'[data-node="{name}"]')

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def keys(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def sees(self, part, words):
        expect(self.tab.locator(part)).to_contain_text(words)

    def text_has(self, words):
        expect(self.text).to_have_value(re.compile(re.escape(words)))

    def drag(self, start, end):
        self.tab.mouse.move(*start)
        self.tab.mouse.down()
        self.tab.mouse.move(*end, steps=2)
        self.tab.mouse.up()

    def draw(self, cause, effect):
        self.drag(
            middle(self.node(cause).locator(".handle")), middle(self.node(effect).locator("text").first)
        )

    def save(self):
        self.button("Save").click()
        expect(self.tab.locator("#file-state")).to_have_text("Saved")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
