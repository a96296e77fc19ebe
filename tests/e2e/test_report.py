"""The HTML report in a real browser, and the PNG report."""

import shutil
import struct

import pytest
from harness import ROOT, capture, summary_of, vramscope
from planning import open_lab, plan
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from stored import stored

FIXTURE = ROOT / "tests/fixtures/v1.0.vrs"
HOSTILE = "</script><img src=x onerror='document.title=1'><!--{{data}}\"&amp;"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for argument in (
        "--headless",
        "--no-sandbox",
        "--window-size=1400,1600",
        "--disable-background-networking",
    ):
        options.add_argument(argument)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is missing: run packaging/setup.sh --tests"
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def show(browser, tmp_path):
    def open_report(recording, *options):
        vramscope("report", recording, *options, "-o", tmp_path / "report.html")
        browser.get((tmp_path / "report.html").as_uri())
        return browser

    yield open_report
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def column(page, table, index):
    return [cell.text for cell in page.find_elements(By.CSS_SELECTOR, f"#{table} td:nth-child({index})")]


def pixels_of(page, canvas, color):
    script = """const canvas = document.getElementById(arguments[0]);
        const data = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
        return new Uint32Array(data.buffer).filter((pixel) => pixel === arguments[1]).length"""
    return page.execute_script(script, canvas, struct.unpack("<I", bytes.fromhex(color + "ff"))[0])


def test_the_tables_hold_the_summarys_numbers_and_sort(show):
    page, summary = show(FIXTURE), summary_of(FIXTURE)
    operators = summary["operators"]
    assert column(page, "operators", 1) == [row["name"] for row in operators[:20]]
    page.find_element(By.XPATH, "//section[@id='operators']//th[.='Calls']").click()
    most_calls = sorted((row["calls"] for row in operators), reverse=True)
    assert column(page, "operators", 2) == [f"{calls:,}" for calls in most_calls[:20]]
    page.find_element(By.CSS_SELECTOR, "#operators [type=checkbox]").click()
    assert len(column(page, "operators", 1)) == len(operators)
    page.find_element(By.CSS_SELECTOR, "#kernels [type=search]").send_keys("SIGMOID")
    assert len(column(page, "kernels", 1)) == sum("sigmoid" in row["name"] for row in summary["kernels"]) > 0
    assert "2 · 1" in page.find_element(By.ID, "headlines").text


def test_the_plots_are_drawn_and_zoom(show):
    page = show(FIXTURE)
    allocated, oom = "2463c9", "c62f25"
    assert min(pixels_of(page, "memory", color) for color in (allocated, oom)) > 10
    assert pixels_of(page, "timeline", "77aadd") > 100
    whole = page.find_element(By.ID, "range").text
    before = page.find_element(By.ID, "timeline").screenshot_as_png

    plot = page.find_element(By.ID, "memory")
    ActionChains(page).move_to_element(plot).scroll_from_origin(
        ScrollOrigin.from_element(plot), 0, -600
    ).perform()
    WebDriverWait(page, 10).until(lambda _: page.find_element(By.ID, "range").text != whole)
    assert page.find_element(By.ID, "timeline").screenshot_as_png != before
    assert "reserved" in page.find_element(By.ID, "tooltip").text
    page.find_element(By.ID, "reset").click()
    assert page.find_element(By.ID, "range").text == whole
    page.find_element(By.ID, "show-allocated").click()
    assert pixels_of(page, "memory", allocated) == 0


def test_names_from_the_job_stay_text(show, cpu_job, out):
    capture(cpu_job, out, "named_range", HOSTILE)
    page = show(out)
    assert page.title.endswith("vramscope")
    assert page.find_elements(By.TAG_NAME, "img") == []
    assert HOSTILE.replace(".", "") + " (Linear)" in column(page, "modules", 1)
    assert HOSTILE in page.execute_script("return data.names")


def test_findings_lead_to_their_place_and_a_replay_is_drawn(show):
    page = show(stored("oom_fragmentation").recording)
    first = page.find_element(By.CSS_SELECTOR, "#findings li")
    assert first.text.startswith("Out of memory: fragmentation")
    assert "The OOM would not have happened" in first.text
    assert pixels_of(page, "memory", "b8268a") > 100
    assert "expandable_segments:True" in column(page, "what-if", 1)
    assert column(page, "at-the-peak-by-category", 1) == ["unknown"]
    whole = page.find_element(By.ID, "range").text
    first.find_element(By.TAG_NAME, "button").click()
    assert page.find_element(By.ID, "range").text != whole


def test_the_owners_have_a_table_and_their_paths_stay_text(show):
    page = show(stored("leak_with_owners").recording)
    [section] = page.find_elements(By.CSS_SELECTOR, "section[id^=owners-on-cuda]")
    assert column(page, section.get_attribute("id"), 1)[0].startswith(
        "kept[0]['<img src=x onerror=alert(1)>'][*]"
    )
    assert page.find_elements(By.TAG_NAME, "img") == []


def test_a_comparison_lists_the_changes_and_draws_the_earlier_curve(show):
    page = show(FIXTURE, "--compare", ROOT / "tests/fixtures/v1.1-joined.vrs")
    assert "Peak allocated" in page.find_element(By.ID, "changes").text
    assert "aten::addmm" in column(page, "changes-by-operator", 1)
    assert page.execute_script("return data.devices[0].earlier.peak") > 0
    assert pixels_of(page, "memory", "b8268a") > 10


def test_a_folder_has_its_ranks_in_order(show, tmp_path):
    (tmp_path / "run/iteration_4").mkdir(parents=True)
    for rank in (10, 2):
        shutil.copy(FIXTURE, tmp_path / f"run/iteration_4/rank{rank}.vrs")
    page = show(tmp_path / "run")
    assert [name.split(" · ")[0] for name in column(page, "ranks-of-iteration-4", 1)] == ["rank 2", "rank 10"]
    assert len(column(page, "kernels-across-these-ranks", 1)) > 3
    assert not page.find_element(By.ID, "memory").is_displayed()


def test_a_png_needs_no_display(tmp_path):
    vramscope("report", FIXTURE, "-o", tmp_path / "view.png", env={"DISPLAY": ""})
    image = (tmp_path / "view.png").read_bytes()
    width, height = struct.unpack(">II", image[16:24])
    assert width == 1600 > height > 1000
    assert len(image) > 30_000
    assert (
        "Create its folder" in vramscope("report", FIXTURE, "-o", tmp_path / "no/view.png", status=1).stderr
    )


def test_each_option_of_a_plan_has_its_curve(show, tmp_path):
    with open_lab(tmp_path) as lab:
        path = lab.record("transformer", 320)
    page, answer = show(path), plan(path)
    rows = [*answer["options"], *answer["not_enough"]]
    names = column(page, "plan", 1)
    assert len(names) == len(rows) > 1
    assert all(name.lower().startswith(row["change"].lower()) for name, row in zip(names, rows, strict=True))

    def drawn():
        return [
            line.get_attribute("points") for line in page.find_elements(By.CSS_SELECTOR, "#plan polyline")
        ]

    before = drawn()
    Select(page.find_element(By.ID, "plan-choice")).select_by_index(1)
    assert len(before) == len(drawn()) == 5
    assert before[2] != drawn()[2]
    assert "It fits" in page.find_element(By.ID, "plan-text").text
