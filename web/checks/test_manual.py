import re
from urllib.parse import unquote

from playwright.sync_api import expect

import dagkit
from web.checks.host import SITE
from web.runtime import ROOT

MANUAL = SITE / "manual"


def test_every_page_notebook_and_public_name_is_there():
    for source in [*ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        page = (MANUAL / source.relative_to(ROOT)).with_suffix(".html").read_text(encoding="utf-8")
        assert source.suffix == ".md" or "cell_output" in page, source
    reference = (MANUAL / "python.html").read_text(encoding="utf-8")
    assert set(dagkit.__all__) <= set(re.findall(r'id="dagkit\.(\w+)"', reference))


def test_links_lead_to_files_and_nothing_is_loaded_from_another_host():
    for page in SITE.rglob("*.html"):
        text = page.read_text(encoding="utf-8")
        assert "xref myst" not in text, f"{page} has a link that the manual could not follow"
        for tag, target in re.findall(r'<(\w+) [^>]*?(?:href|src)="(?!data:)([^"#?]+)', text):
            if re.match(r"\w+:|//", target):
                assert tag == "a", (page, target)
            else:
                assert (page.parent / unquote(target)).exists(), (page, target)


def test_search_finds_a_page(visit):
    page = visit("manual/index.html")
    page.get_by_placeholder("Search").fill("anderson rubin")
    page.keyboard.press("Enter")

    expect(page.locator('#search-results a[href*="docs/instruments.html"]').first).to_be_visible()
    page.get_by_role("link", name="Course", exact=True).click()
    expect(page.locator("h1").first).to_contain_text("Guess the effect")
