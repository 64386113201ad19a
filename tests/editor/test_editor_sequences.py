"""Random sequences of everything that can happen to a file, against a simple model of it.

Each edit adds a variable with a new name, so a text is just a set of edits. The model says:

- A save takes an edit out of the file only after a question, or after the tab that made it undid it.
- Every other edit that the user has not given up is in the file or in the browser's storage, and a new tab
  can get at it.
- The header says "Saved" only when the text is the file's.

For a longer run, set DAGKIT_EDITOR_SEQUENCES to the number of sequences.
"""

import os
import random
import re
from collections import defaultdict
from itertools import count

import pytest

from browser import chromium, page  # noqa: F401

SEQUENCES = int(os.environ.get("DAGKIT_EDITOR_SEQUENCES", 2))
STEPS = 40
WEIGHTS = {
    "type": 6, "draw": 2, "paste": 2, "back": 1, "undo": 1, "redo": 1, "save": 2, "load": 1, "open_draft": 2,
    "discard": 1, "look": 1, "reload": 1, "open_tab": 1.5, "close_tab": 1.5, "restart": 0.7,
    "edit_outside": 5, "delete_outside": 0.4,
}  # fmt: skip
# Work is lost in runs of steps within one tab, which independent draws would seldom give.
LIKELY_NEXT = {
    "type": ["edit_outside", "save"],
    "edit_outside": ["load"],
    "load": ["undo", "undo", "save"],
    "undo": ["save", "save", "undo", "redo"],
    "redo": ["save", "undo"],
    "save": ["undo", "type"],
    "reload": ["undo", "discard"],
}
LOOK = """async () => {
  const { state, whenSettled } = await import("./static/store.js");
  await whenSettled(() => {});
  return {
    text: document.getElementById("text").value,
    behind: state.work.borrowed?.own.text ?? "",
    header: document.getElementById("file-state").textContent,
  };
}"""
# Resolves when the page has either finished or stopped to ask.
QUESTION = """async () => {
  const { whenSettled } = await import("./static/store.js");
  let done = false;
  whenSettled(() => (done = true));
  while (!done && !document.querySelector("dialog")) await new Promise((resolve) => setTimeout(resolve, 2));
  return document.querySelector("dialog")?.innerText;
}"""
PRESS = """(words) => {
  const button = [...document.querySelectorAll("button")].find((each) => each.textContent === words);
  button?.click();
  return Boolean(button);
}"""


def edits(text):
    return set(re.findall(r"\be\d+\b", text))


class World:
    def __init__(self, user, start, file, seed):
        self.start, self.file, self.random, self.numbers = start, file, random.Random(seed), count(1)
        self.editor = start("e0\n", port=None)
        self.blank, self.tabs = user, [user.new_tab(self.editor)]
        self.user, self.last = self.tabs[0], None
        self.owed = {"e0"}  # the edits that must not be lost
        self.suspended = set()  # undone, and owed again if they are redone
        self.given_up = set()  # in answer to a question
        self.undone = set()  # by the tab that made them
        self.made = defaultdict(set)  # by tab, or taken over from a draft

    def on_disk(self):
        return self.file.read_text() if self.file.exists() else ""

    def held(self, user):
        seen = user.tab.evaluate(LOOK)
        return edits(seen["text"]) | edits(seen["behind"])

    def new_edit(self, user=None):
        edit = f"e{next(self.numbers)}"
        self.owed.add(edit)
        self.made[user].add(edit)
        return edit

    def press(self, user, words):
        """Press a button if it is there. A banner may come or go at any moment."""
        return user.tab.evaluate(PRESS, words)

    def answer(self, user):
        """Agree to each question, or not. Gives the questions that were agreed to."""
        agreed = ""
        while question := user.tab.evaluate(QUESTION):
            agrees = self.random.random() < 0.6
            user.tab.locator("dialog footer button").nth(-1 if agrees else 0).dispatch_event("click")
            agreed += question * agrees
        return agreed

    def give_up(self, lost):
        self.given_up |= lost
        self.owed -= lost

    def type(self, user):
        user.types(f"\n{self.new_edit(user)}\n")

    def draw(self, user):
        user.tab.locator("#canvas").focus()
        user.keys("n", *self.new_edit(user), "Enter")

    def paste(self, user):
        edit, before = self.new_edit(user), edits(user.text.input_value())
        with user.tab.expect_request_finished(lambda request: request.url.endswith("/view")):
            user.pastes(f"{edit}\n")
        if self.answer(user):
            self.give_up(before - self.held(user))
        if edit not in self.held(user):
            assert user.tab.locator(".banner.borrowed").count()  # the user chose to stay
            self.owed.remove(edit)

    def back(self, user):
        before = edits(user.text.input_value())
        if self.press(user, "Back to my graph") and self.answer(user):
            self.give_up(before - self.held(user))

    def undo(self, user, button="↶ Undo"):
        before = self.held(user)
        self.press(user, button)
        after = self.held(user)
        self.undone |= (before - after) & self.made[user]
        gone, back = self.owed & (before - after - edits(self.on_disk())), self.suspended & after
        self.owed, self.suspended = (self.owed - gone) | back, (self.suspended - back) | gone

    def redo(self, user):
        self.undo(user, "↷ Redo")

    def save(self, user):
        before, held = edits(self.on_disk()), self.held(user)
        self.press(user, "Save")
        agreed = self.answer(user)
        lost = before - edits(self.on_disk())
        if "replaces your own graph" in agreed:
            self.give_up(held - self.held(user))
        if "changed elsewhere" in agreed:
            self.give_up(lost)
        assert lost <= self.given_up | self.undone
        self.owed -= lost

    def load(self, user):
        user.returns()
        self.press(user, "Load that version")

    def open_draft(self, user):
        if self.press(user, "Open it"):
            self.made[user] |= self.held(user) - edits(self.on_disk())

    def discard(self, user):
        before = self.held(user)
        if self.press(user, "Discard it"):
            assert before == user.at_opening
            self.give_up(before - self.held(user) - edits(self.on_disk()))

    def look(self, user):
        user.returns()
        header = user.tab.locator("#file-state")
        if user.text.input_value() != self.on_disk():
            user.returns()
            assert header.inner_text() != "Saved" or user.text.input_value() == self.on_disk()

    def reload(self, user):
        before = user.tab.evaluate(LOOK)
        user.at_opening = self.held(user.reload())
        assert before["header"] != "Unsaved changes" or user.text.input_value() == before["text"]

    def open_tab(self, _=None):
        if len(self.tabs) < 3:
            self.tabs.append(user := self.blank.new_tab(self.editor))
            user.at_opening = self.held(user)
            self.made[user] = user.at_opening - edits(self.on_disk())

    def close_tab(self, user):
        user.tab.close()
        self.tabs.remove(user)
        if not self.tabs:
            self.open_tab()

    def restart(self, user):
        """One tab goes to the new address, and the others are closed."""
        self.editor.stop()
        self.editor = self.start(port=None)
        user.at_opening = self.held(user.open(self.editor))
        for other in [tab for tab in self.tabs if tab is not user]:
            self.close_tab(other)

    def edit_outside(self, _):
        scratch = self.file.with_suffix(".new")
        scratch.write_text(f"{self.on_disk()}\n{self.new_edit()}\n")
        scratch.replace(self.file)

    def delete_outside(self, _):
        self.owed -= edits(self.on_disk())
        self.file.unlink(missing_ok=True)

    def step(self):
        if self.last in LIKELY_NEXT and self.random.random() < 0.75:
            self.last = self.random.choice(LIKELY_NEXT[self.last])
        else:
            (self.last,) = self.random.choices([*WEIGHTS], WEIGHTS.values())
            self.user = self.random.choice(self.tabs)
        print(self.last, "in tab", self.tabs.index(self.user))
        getattr(self, self.last)(self.user)
        user = self.user = self.user if self.user in self.tabs else self.tabs[0]
        user.settle()
        stored = user.tab.evaluate("Object.values(localStorage).join().replaceAll('\\\\n', ' ')")
        assert self.owed <= edits(self.on_disk()) | edits(re.sub(r'"branch":"[^"]*"', "", stored))

    def recovered(self):
        """Close every tab, and gather what a new one can open."""
        for user in self.tabs:
            user.tab.close()
        user = self.blank.new_tab(self.editor)
        found = edits(self.on_disk()) | self.held(user)
        for _ in range(user.tab.evaluate("localStorage.length")):
            user.returns()
            self.press(user, "Open it")
            found |= self.held(user)
        return found


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_no_sequence_loses_an_edit_silently(user, start, file, seed):
    world = World(user, start, file, seed)
    for _ in range(STEPS):
        world.step()

    assert world.owed <= world.recovered()
