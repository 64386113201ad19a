"""The built site in Chromium: a first visit, and then edits of a graph of 30 nodes.

    make site && python benchmarks/static_site.py

The targets are a second to the first paint, 5 s to the first verdict, 9 MB before it, and 100 ms for an edit.
Each visit is by a new browser profile, to a plain file server on this machine that compresses nothing. The
clock runs in the page. An edit is timed to the frame after its verdict, while the estimate is being made.
"""

import statistics
import sys
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

from editor import STOPWATCH, graph, launch

sys.path.append(str(Path(__file__).parents[1]))
from web.checks.host import Host

VISITS = 3
EDITS = 12
FIRSTS = """window.firsts = {};
new MutationObserver(() => {
  for (const id of ["verdict", "chart"])
    if (document.querySelector(`#${id} *`)) firsts[id] ??= performance.now();
}).observe(document, { childList: true, subtree: true })"""


def first_visit(page, host):
    page.add_init_script(FIRSTS)
    page.goto(host.address)
    expect(page.locator("#chart")).to_contain_text("truth", timeout=120_000)
    firsts, start = page.evaluate("[firsts, performance.timeOrigin]")
    early = [file for when, file in host.sent if 1000 * when < start + firsts["verdict"]]
    return {
        "first paint, ms": page.evaluate(
            "performance.getEntriesByName('first-contentful-paint')[0].startTime"
        ),
        "first verdict, ms": firsts["verdict"],
        "sent before it, kB": sum(file.stat().st_size for file in early) / 1000,
        "first estimate, ms": firsts["chart"],
    }


def edits(page):
    page.evaluate("hash => location.hash = hash", f"graph={quote(graph(30))}")
    expect(page.locator("#verdict")).to_contain_text("v29")
    page.evaluate(STOPWATCH)
    for turn in range(EDITS):
        page.evaluate("watch()")
        page.click(f"#controls [data-key=v{turn}]")
        yield "toggle a control, ms", page.evaluate("laps.verdict")
        page.focus("#text")
        page.keyboard.press("Control+End")
        page.evaluate("watch()")
        page.keyboard.insert_text(f"v{turn} -> v{turn + 16}\n")
        yield "type an arrow, ms", page.evaluate("laps.verdict")


def main():
    figures = {}
    with sync_playwright() as playwright:
        for _ in range(VISITS):
            with launch(playwright) as browser, Host() as host:
                page = browser.new_page(viewport={"width": 1280, "height": 800})
                for name, figure in [*first_visit(page, host).items(), *edits(page)]:
                    figures.setdefault(name, []).append(figure)
    for name, each in figures.items():
        print(f"{name:22} median {statistics.median(each):6,.0f}   worst {max(each):6,.0f}")


if __name__ == "__main__":
    main()
