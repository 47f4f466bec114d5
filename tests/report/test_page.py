"""The report, in a real browser."""

import os
import shutil

import pytest
from in_process import cli_json
from selenium import webdriver
from selenium.webdriver.common.by import By
from support import POCKETSPHINX, SQLITE

AWKWARD_NAME = "_<img src=x onerror=alert(1)> $a^$ & 图"
QUIET = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
QUIET += ["disable-component-update", "disable-sync", "window-size=1100,900"]


@pytest.fixture(scope="module")
def browser():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in QUIET + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def opened(browser, folder, *arguments):
    runs = cli_json("compare", *arguments, "--instructions", "300k", "-o", folder / "report.html")["runs"]
    browser.get((folder / "report.html").as_uri())
    return runs


def figures(browser):
    return {figure.get_attribute("id"): figure for figure in browser.find_elements(By.TAG_NAME, "figure")}


def test_the_page_stands_alone_and_shows_the_results(browser, tmp_path):
    shutil.copy(SQLITE, tmp_path / f"{AWKWARD_NAME}.cwt")
    runs = opened(
        browser, tmp_path, tmp_path / f"{AWKWARD_NAME}.cwt", POCKETSPHINX, "-p", "sms", "-p", "sarsa-dqn"
    )
    drawn = figures(browser)
    assert drawn.keys() >= {
        "speedups",
        "outcomes",
        "l1d_mpki",
        "l2_mpki",
        "distances",
        "speed-up_curves",
        "fates",
    }
    for figure in drawn.values():
        assert figure.find_element(By.TAG_NAME, "svg").size["height"] > 150
    rows = browser.find_elements(By.CSS_SELECTOR, "#results tr:has(td)")
    for run, row in zip(runs, rows, strict=True):
        assert row.text.split()[:3] == [run["prefetcher"], f"{run['ipc']:.3f}", f"{run['speedup']:.3f}"]
        assert f"{run['caches']['l2']['mpki']:.2f}" in drawn["l2_mpki"].text
    assert AWKWARD_NAME in browser.find_element(By.ID, "results").text
    assert AWKWARD_NAME in drawn["speedups"].text
    assert not browser.find_elements(By.CSS_SELECTOR, "img, script")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert browser.get_log("browser") == []


def test_the_page_leaves_out_what_there_is_not(browser, tmp_path):
    opened(browser, tmp_path, SQLITE, "-p", "none", "-m", "peled")
    assert figures(browser).keys() == {"l1d_mpki", "l2_mpki"}
