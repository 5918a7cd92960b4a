"""Fixtures for every study: the shared data, the command line, and a real browser."""

import gc
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from migrata.cli import main
from migrata.core.threads import thread_count

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Each core has a process of its own. This comes before NumPy is imported, and reaches subprocesses too.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MPLBACKEND="agg")
gc.set_threshold(50_000)


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs on every core. Tests that are named run in one process, which starts sooner."""
    return thread_count() if config.args_source == config.ArgsSource.TESTPATHS else 0


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def checking_charts():
    """The first chart from each line of source must draw in Matplotlib."""
    from migrata.report.page import Page

    add_figure, seen = Page.figure, set()

    def add_and_check(page, *arguments, **options):
        add_figure(page, *arguments, **options)
        caller = sys._getframe(1)
        if (line := (caller.f_code.co_filename, caller.f_lineno)) not in seen:
            from matplotlib.figure import Figure

            from migrata.report.drawing import draw

            seen.add(line)
            draw(page.pictures[-1], Figure, synthetic=False)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Page, "figure", add_and_check)
        yield


@pytest.fixture(scope="session")
def shared():
    """`shared("data/ocean/...")` gives that path, or skips the test where it is absent."""

    def find(relative):
        if not (SHARED / relative).exists():
            pytest.skip(f"../shared/{relative} is absent: the real data are not part of the repository")
        return SHARED / relative

    return find


@pytest.fixture
def cli(capsys):
    """`cli("origin", "classify", ...)` runs a command, and gives its `status`, `out` and `err`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code, out=printed.out, err=printed.err)

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    executable = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if executable is None:
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        yield launched
        launched.close()


@pytest.fixture
def open_report(browser):
    """Open a report offline, check that it draws without errors and fits the width, and give the page."""
    context = browser.new_context(offline=True)

    def open_page(path, width=1200):
        page, problems = context.new_page(), []
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("requestfailed", lambda request: problems.append(request.url))
        page.goto(Path(path).resolve().as_uri(), timeout=120_000)
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        assert not problems
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_page
    context.close()
