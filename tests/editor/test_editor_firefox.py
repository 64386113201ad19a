"""The main flows in Firefox, which Playwright cannot drive unless it is its own build."""

import shutil

import pytest

import dagkit

webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
from selenium.common import StaleElementReferenceException  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

Keys = webdriver.Keys


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        wait = WebDriverWait(self.driver, 30, 0.05, ignored_exceptions=[StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.driver.find_element("css selector", selector))

    def sees(self, selector, words):
        self.until(lambda: words in self.find(selector).text)

    def text_has(self, words):
        self.until(lambda: words in self.find("#text").get_property("value"))

    def hand(self):
        return webdriver.ActionChains(self.driver, duration=20)

    def click(self, selector):
        self.until(lambda: self.find(selector).click() or True)

    def keys(self, *keys):
        self.hand().send_keys(*keys).perform()


@pytest.fixture
def firefox(tmp_path):
    program, driver_program = shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and driver_program):
        pytest.skip("no Firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver_program)) as driver:
        driver.set_window_size(1366, 768)
        yield Firefox(driver)


def test_from_a_table_to_a_saved_graph_a_chart_and_a_report(firefox, start, nhefs, file):
    firefox.driver.get(start().address)
    firefox.sees("#verdict", "Four steps")
    firefox.find("#table-file").send_keys(str(nhefs))
    firefox.click('[data-column="qsmk"] button')
    firefox.find('#picked[data-node="qsmk"]')
    firefox.keys("t", "n")
    firefox.until(firefox.find("#namer").is_displayed)
    firefox.keys("wt8", Keys.TAB)
    firefox.find('#picked[data-node="wt82_71"]')
    firefox.keys("o")
    firefox.sees("#verdict", "no causal path")
    firefox.hand().click(firefox.find('[data-node="qsmk"] text')).perform()
    handle, outcome = firefox.find("#picked .handle"), firefox.find('[data-node="wt82_71"] text')
    firefox.hand().drag_and_drop(handle, outcome).perform()
    firefox.text_has("qsmk -> wt82_71")
    firefox.click('[data-column="sex"] input')
    last = firefox.find('[data-column="smokeyrs"] input')
    firefox.hand().key_down(Keys.SHIFT).click(last).key_up(Keys.SHIFT).perform()
    firefox.click("#add-causes")
    firefox.sees("#objections", "of the graph's 15 claims")
    firefox.click("#objections li button")
    firefox.sees("#objections", "14 claims")
    firefox.sees('[data-row="current"]', "unaffected")
    figure = firefox.find('[data-row="current"] .figure').text

    firefox.click("#charts:enabled")
    firefox.until(lambda: firefox.find("dialog img").get_property("naturalWidth"))
    firefox.keys(Keys.ESCAPE)
    firefox.driver.refresh()
    firefox.sees("#file-state", "Unsaved")
    firefox.sees("#objections", "14 claims")
    firefox.click("#save")
    firefox.sees("#file-state", "Saved")
    assert float(figure) == pytest.approx(
        dagkit.estimate(dagkit.read(file), nhefs).headline.effect, abs=0.005
    )
    firefox.click("#export")
    firefox.click(".card:last-child")
    report = file.with_suffix(".html")
    firefox.until(lambda: report.exists() and figure in report.read_text())

    firefox.click("#examples")
    firefox.click('[data-example="collider"]')
    firefox.sees('[data-row="truth"]', "2.00")
    firefox.click('.chip[data-key="review"]')
    firefox.sees('[data-row="current"]', "biased")
    firefox.click("#undo")
    firefox.sees('[data-row="current"]', "valid")
