"""reports.py PROGRAM FOLDER: makes reports in the folder, tries them in a browser, and leaves screenshots there."""

import csv
import json
import math
import random
import re
import shutil
import subprocess
import sys
import unittest
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from browser import Browser
from selenium.webdriver.common.keys import Keys

PROGRAM, FOLDER = sys.argv[1], Path(sys.argv[2]).resolve()
SOURCE = "Recovered source f"
SMOOTH = ["--set", "fit.prior=smooth", "--set", "domain.refine=0"]


def table(name: str, header: list[str], rows: list[Any]) -> str:
    with open(FOLDER / f"{name}.csv", "w") as file:
        csv.writer(file).writerows([header, *rows])
    return f"{name}.csv"


def places(count: int) -> list[tuple[float, float, float]]:
    draw = random.Random(0)
    return [(draw.random(), draw.random(), draw.gauss(0, 1)) for _ in range(count)]


def rod() -> list[str]:
    rows = [(f"<b>P{k}", x, 500 if k == 7 else math.cos(math.pi * x) + 0.01 * noise)
            for k, (x, _, noise) in enumerate(places(80))]
    return ["run", "--data", table("rod", ["probe", "depth (m)", "T (°C)"], rows), "--set", "domain.box=[[0, 1]]",
            "--reaction", "1", *SMOOTH]


def series(frames: int = 5, sensors: int = 150) -> list[str]:
    """At the k-th time, f = k·(1 + (1 + π²)·cos πx), far from the origin as a survey's coordinates are."""
    rows = [(f"a sensor with a very long name {n}", 10 * k, 500000 + x, 5400000 + y,
             k * (1 + math.cos(math.pi * x)) + 0.01 * noise)
            for k in range(1, frames + 1) for n, (x, y, noise) in enumerate(places(sensors))]
    return ["run", "--data", table("series", ["sensor", "time", "x", "y", "u"], rows), "--reaction", "1", *SMOOTH,
            "--set", "domain.box=[[500000, 500001], [5400000, 5400001]]", "--set", "domain.cell_size=0.1"]


def log() -> list[str]:
    """A logger's table of u = t²·(1 + x²), for which f = 2t·(1 + x²) − 0.02t²."""
    sensors = [(f"<i>S{k}", x, y) for k, (x, y, _) in enumerate(places(12))]
    draw = random.Random(1)
    rows = [(f"2024-03-01 10:00:{t:02}", *(t * t * (1 + x * x) + draw.gauss(0, 0.02) for _, x, _ in sensors))
            for t in range(11)]
    (FOLDER / "log.toml").write_text(
        "domain = { box = [[0, 1], [0, 1]], cell_size = 0.2, refine = 0 }\n"
        "equation = { diffusion = 0.01, capacity = 1, initial = 0 }\n"
        "boundary = [{ on = 'right', type = 'flux', value = '0.02*t^2' }]\n"
        f"measurements.file = '{table('log', ['time', *(name for name, _, _ in sensors)], rows)}'\n"
        f"measurements.sensors = '{table('places', ['name', 'x', 'y'], sensors)}'\n")
    return ["run", "log.toml", *SMOOTH]


def faint() -> list[str]:
    """A few noisy sensors in one half of the domain, which tell next to nothing of f."""
    rows = [(x / 2, y, 0.5 * math.sin(5 * y) + noise) for x, y, noise in places(25)]
    return ["run", "--data", table("faint", ["x", "y", "u"], rows), "--set", "domain.box=[[0, 1], [0, 1]]",
            "--set", "domain.cell_size=0.05", "--set", "fit.lambda=1e-5", "--set", "fit.length=0.1", *SMOOTH]


def lopsided() -> list[str]:
    """Precise sensors in one half of the domain, over a source with waves in it."""
    rows = [(x / 2, y, math.sin(7 * y) * math.cos(4 * x) + 0.005 * noise) for x, y, noise in places(150)]
    return ["run", "--data", table("lopsided", ["x", "y", "u"], rows), "--set", "domain.box=[[0, 1], [0, 1]]",
            "--set", "domain.cell_size=0.05", "--reaction", "100", *SMOOTH]


def block() -> list[str]:
    spots = "+".join(f"{height}*exp(-((x-{x})^2+(y-{y})^2+(z-{z})^2)/0.02)"
                     for height, x, y, z in ((90, 0.3, 0.3, 0.25), (60, 0.7, 0.65, 0.75)))
    (FOLDER / "block.toml").write_text(
        "domain = { box = [[0, 1], [0, 1], [0, 1]], cell_size = 0.07, degree = 1 }\nequation.reaction = 10\n"
        f"measurements = {{ count = 1200, noise = 0.03 }}\ntruth.source = '{spots}'\n")
    return ["run", "block.toml", *SMOOTH]


def regression() -> list[str]:
    rows = [(1e7 * x, y, 3 * x - y + 0.01 * noise) for x, y, noise in places(40)]
    header = ["an input whose name goes on for much longer than any axis has room (Pa)", "b", "y"]
    return ["regress", table("trials", header, rows), "--response", "y"]


COMMANDS: dict[str, Callable[[], list[str]]] = {
    "plate": lambda: ["run", "thermocouples"],
    "rod": rod,
    "series": series,
    "log": log,
    "faint": faint,
    "lopsided": lopsided,
    "block": block,
    "study": lambda: ["study", "rod", "--samples", "30,40,60,80,120,160,240,320", "--repeats", "1", *SMOOTH],
    "regression": regression,
}


def make(name: str, arguments: list[str]) -> Path:
    subprocess.run([PROGRAM, *arguments, "--out", name, "--quiet"], cwd=FOLDER, check=True)
    return FOLDER / name / "report.html"


@cache
def report(name: str) -> Path:
    return make(name, COMMANDS[name]())


def summary(name: str) -> Any:
    return json.loads(report(name).with_name("summary.json").read_text())


def number(pattern: str, text: str) -> float:
    found = re.search(pattern + r"(−?[\d.]+(?:e-?\d+)?)", text)
    assert found, f"{pattern!r} is not in {text!r}"
    return float(found[1].replace("−", "-"))


class Reports(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        shutil.rmtree(FOLDER / "study", ignore_errors=True)
        FOLDER.mkdir(parents=True, exist_ok=True)
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.driver.quit)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.errors(), [])
        self.assertEqual(self.browser.requests(), [])

    def test_nothing_is_clipped_on_a_phone_or_on_a4(self) -> None:
        browser = self.browser
        for name in COMMANDS:
            with self.subTest(name):
                self.assertLess(report(name).stat().st_size, 5e6)
                browser.open(report(name), width=390)
                browser.save_screenshot(FOLDER / f"{name}-phone.png")
                self.assertEqual(browser.clipped(), [])
                browser.lay_out_on_a4()
                browser.save_screenshot(FOLDER / f"{name}-a4.png")
                self.assertEqual(browser.clipped(), [])

    def test_clipping_would_be_seen(self) -> None:
        self.browser.open(report("rod"), width=390)
        self.browser.run("""document.querySelector("table").style.minWidth = "600px";
                            document.querySelector("canvas").getContext("2d").fillText("−2000000", 340, 50);""")
        clipped = self.browser.clipped()
        self.assertIn("−2000000", clipped)
        self.assertTrue(any(each.startswith("<td") for each in clipped))

    def test_pointing_and_tapping_tell_the_place_and_the_source(self) -> None:
        for tap in (False, True):
            self.browser.open(report("plate"), width=390 if tap else 1280)
            told = self.browser.point_at(self.browser.canvas(SOURCE), [0.245, 0.06], tap)
            self.assertAlmostEqual(number("x_m = ", told), 0.245, delta=0.003)
            self.assertAlmostEqual(number("y_m = ", told), 0.06, delta=0.003)
            self.assertAlmostEqual(number("f = ", told), 2.5e6, delta=4e5)
            self.assertTrue(1e3 < number("± ", told) < 5e5, told)

    def test_axes_and_colour_bars_are_labelled_in_full(self) -> None:
        self.browser.open(report("plate"))
        self.assertLessEqual({"x_m", "y_m", "−2e6", "2e6"}, set(self.browser.texts(self.browser.canvas(SOURCE))))
        self.browser.open(report("rod"))
        labels = self.browser.texts(self.browser.canvas("Field u and readings"))
        self.assertLessEqual({"depth (m)", "T (°C)"}, set(labels))

    def test_a_distrusted_sensor_is_named_near_the_top_and_marked(self) -> None:
        self.browser.open(report("plate"))
        with open(report("plate").with_name("residuals.csv")) as file:
            [bad] = [row for row in csv.DictReader(file) if row["status"] == "outlier"]
        first_table = self.browser.find("table")
        self.assertLess(first_table.rect["y"], 400)
        for text in (bad["label"], f"{float(bad['measured']):.6g}", f"{float(bad['fit']):.6g}"):
            self.assertIn(text, first_table.text)
        canvas = self.browser.canvas(SOURCE)
        self.assertIn(bad["label"], self.browser.texts(canvas))
        self.assertIn("distrusted", self.browser.point_at(canvas, [float(bad["x"]), float(bad["y"])]))

    def test_a_rejected_reading_does_not_flatten_a_plot(self) -> None:
        self.browser.open(report("rod"))
        self.assertIn("<b>P7", self.browser.find("table").text)
        canvas = self.browser.canvas("Field u and readings")
        self.assertLess(self.browser.run("return Chart.getChart(arguments[0]).scales.y.max", canvas), 2)
        self.assertIn(": 500", self.browser.point_at(canvas, [places(80)[7][0], 1.2]))
        told = self.browser.point_at(self.browser.canvas("Source f"), [0.25, 0])
        self.assertAlmostEqual(number(": ", told), (1 + math.pi**2) * math.cos(math.pi / 4), delta=0.5)
        self.assertGreater(number("± ", told), 0)

    def test_the_equation_is_stated_with_its_defaults(self) -> None:
        self.browser.open(report("plate"))
        text = self.browser.find("main").text
        for words in ("−∇·(a∇u) + cu = f", "400 in copper, 45 in steel", "c = 0 (the default)", "f scales with"):
            self.assertIn(words, text)

    def test_a_volume_is_sliced_at_any_depth_and_at_each_source(self) -> None:
        browser = self.browser
        browser.open(report("block"))
        canvas, weaker = browser.canvas(SOURCE), [0.7, 0.65, 0]
        self.assertLess(abs(number("f = ", browser.point_at(canvas, weaker))), 10)
        browser.find("nav button:nth-child(2)").click()
        told = browser.point_at(canvas, weaker)
        self.assertAlmostEqual(number("z = ", told), 0.75, delta=0.05)
        self.assertGreater(number("f = ", told), 30)
        self.assertIn("2", browser.texts(browser.canvas(SOURCE, 1)))
        browser.find("input[name=z]").send_keys(Keys.HOME + 3 * Keys.RIGHT)
        self.assertAlmostEqual(number("z = ", browser.point_at(canvas, weaker)), 0.03, delta=0.005)

    def test_frames_have_a_slider_and_one_headline(self) -> None:
        browser = self.browser
        browser.open(report("series"))
        self.assertRegex(browser.find(".finding").text, r"Over 5 frames.* from (0\.99|1\.00).*time = 10.* to (4\.99|5\.00)")
        for frame in (1, 2, 3):
            self.assertEqual(browser.find(".slider span").text, f"time = {10 * frame}")
            told = browser.point_at(browser.canvas(SOURCE), [500000.25, 5400000.5])
            self.assertAlmostEqual(number("f = ", told) / frame, 1 + (1 + math.pi**2) * math.cos(math.pi / 4), delta=0.6)
            browser.find("input[name=frame]").send_keys(Keys.RIGHT)

    def test_a_transient_has_histories_and_a_slider_over_time(self) -> None:
        browser = self.browser
        browser.open(report("log"))
        self.assertIn("95% band", browser.texts(browser.canvas("Whole domain")))
        self.assertTrue(any(text.startswith("<i>S") for text in browser.texts(browser.canvas("Readings and fit"))))
        self.assertEqual(browser.find(".slider span").text, "Mean over time")
        browser.find("input[name=frame]").send_keys(Keys.RIGHT * 6)
        self.assertEqual(browser.find(".slider span").text, "2024-03-01 10:00:05")
        self.assertAlmostEqual(number("f = ", browser.point_at(browser.canvas(SOURCE), [0.5, 0.5])), 12, delta=0.5)

    def test_a_long_series_stays_small(self) -> None:
        page = make("long", series(frames=70, sensors=130))
        self.assertLess(page.stat().st_size, 5e6)
        self.browser.open(page)
        self.browser.find("input[name=frame]").send_keys(Keys.END)
        self.assertEqual(self.browser.find(".slider span").text, "time = 700")

    def test_noise_looks_faint_and_blind_places_show(self) -> None:
        browser = self.browser
        self.assertEqual(summary("faint")["sources"], [])
        browser.open(report("faint"))
        self.assertLess(browser.vivid_share(browser.canvas(SOURCE)), 0.002)
        browser.find("input[name=fade]").click()
        self.assertGreater(browser.vivid_share(browser.canvas(SOURCE)), 0.05)
        # The sensors are all in the left half.
        browser.open(report("lopsided"))
        seen, unseen = (number("blindness = ", browser.point_at(browser.canvas("Where the sensors are blind"), [x, 0.45]))
                        for x in (0.22, 0.95))
        self.assertLess(seen, 0.4)
        self.assertGreater(unseen, 0.7)
        browser.open(report("series"))
        browser.find("input[name=frame]").send_keys(Keys.END)
        self.assertGreater(browser.vivid_share(browser.canvas(SOURCE)), 0.3)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
