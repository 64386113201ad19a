"""From an edit to its painted verdict, in Chromium. The target is under 100 ms at 50 nodes.

    python benchmarks/editor.py [NODES ...]

The clock runs in the page, from the key or the click to the frame that follows the new verdict. The
estimate is switched on, and each edit waits for the last one's estimate, but for the last kind.
"""

import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from timing import DAGKIT

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browser import launch

ROUNDS = 10
STOPWATCH = """() => {
  let start;
  for (const type of ["keydown", "click"]) addEventListener(type, (event) => (start = event.timeStamp), true);
  window.nextVerdict = () => (window.lap = new Promise((resolve) => {
    const seen = new MutationObserver(() => {
      seen.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    });
    seen.observe(document.getElementById("verdict"), { childList: true });
  })) && null;
}"""


def graph(size, seed=1):
    """Each node has two earlier ones as causes. The treatment stands in the middle, and the outcome last."""
    draw, names = random.Random(seed), [f"v{at}" for at in range(size)]
    lines = [f"treatment: {names[size // 2]}", f"outcome: {names[-1]}", f"{names[size // 2]} -> {names[-1]}"]
    lines += [f"{', '.join(draw.sample(names[:at], 2))} -> {names[at]}" for at in range(2, size)]
    return "\n".join(lines) + "\n"


def measure(page):
    page.evaluate(STOPWATCH)
    laps = {}

    def lap(kind, act, wait=True):
        if wait:
            expect(page.locator("#estimate")).to_have_attribute("aria-busy", "false", timeout=60_000)
        page.evaluate("nextVerdict()")
        act()
        laps.setdefault(kind, []).append(page.evaluate("lap"))

    def press(key):
        return lambda: page.keyboard.press(key)

    for turn in range(ROUNDS):
        lap("toggle a control", page.locator(".chip").nth(turn % 5).click)
        page.locator("#canvas").focus()
        for key in ("Escape", "]", "]", "]", "e"):
            page.keyboard.press(key)
        lap("delete an arrow", press("Delete"))
        lap("undo", press("Control+z"))
        page.keyboard.press("]")
        lap("move a node", press("Shift+ArrowDown"))
        page.locator("#text").focus()
        page.keyboard.press("Control+End")
        lap("type a new node", press("abcdefghij"[turn]))
        page.wait_for_timeout(300)
        lap("type, mid-estimate", press("x"), wait=False)
    return laps


def main(sizes):
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = launch(playwright)
        for size in sizes:
            path = Path(folder, f"{size}.dag")
            path.write_text(graph(size))
            argv = [DAGKIT, "edit", path, "--no-browser", "--port", "0"]
            with subprocess.Popen(
                argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            ) as server:
                try:
                    page = browser.new_page(viewport={"width": 1366, "height": 768})
                    page.goto(server.stdout.readline().strip())
                    for kind, laps in measure(page).items():
                        middle, worst = statistics.median(laps), max(laps)
                        print(f"{size:4} nodes  {kind:<18} median {middle:5.0f} ms   slowest {worst:5.0f} ms")
                    page.close()
                finally:
                    server.terminate()
        browser.close()


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10, 50])
