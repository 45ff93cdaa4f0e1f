"""Cost of the HTML report of a full match: ten robots over 30 minutes of running play."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from harness.inputs import measure_command, write_match_log

NAMES = ("report_megabytes", "report_seconds_to_open", "report_seconds_to_write")

STEP_COUNT = 19_200


def measure() -> dict[str, float]:
    """Measure the report's size, its write time, and its render time in Chromium."""
    with TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        report_path, log_path = directory / "report.html", write_match_log(directory, STEP_COUNT)
        measure_command(
            "recognize", write_match_log(directory / "small", 10), "-o", directory / "out.csv"
        )
        cost = measure_command(
            "recognize", log_path, "-o", directory / "out.csv", "--report", report_path
        )
        figures = {"report_megabytes": report_path.stat().st_size / 1e6}
        if browser_path := shutil.which("chromium") or shutil.which("chromium-browser"):
            with sync_playwright() as driver:
                browser_page = driver.chromium.launch(executable_path=browser_path).new_page()
                start = time.perf_counter()
                browser_page.goto(report_path.as_uri())
                browser_page.wait_for_selector(".totals tbody tr")
                figures["report_seconds_to_open"] = time.perf_counter() - start
    return {**figures, "report_seconds_to_write": cost.wall}
