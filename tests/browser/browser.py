"""A headless Chromium that opens local reports, and the ways in which a reader handles them."""

import base64
import json
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

# Keeps, for each canvas, the texts of its last drawing, and whether each lies wholly inside it.
RECORD_TEXTS = """
const context = CanvasRenderingContext2D.prototype;
const { fillText, clearRect } = context;
const width = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, "width");
Object.defineProperty(HTMLCanvasElement.prototype, "width",
                      { ...width, set(value) { this.texts = []; width.set.call(this, value); } });
context.clearRect = function (...box) { this.canvas.texts = []; clearRect.apply(this, box); };
context.fillText = function (text, x, y, ...rest) {
  const ink = this.measureText(text);
  const corners = [[x - ink.actualBoundingBoxLeft, y - ink.actualBoundingBoxAscent],
                   [x + ink.actualBoundingBoxRight, y + ink.actualBoundingBoxDescent]];
  const whole = corners.map(([x, y]) => this.getTransform().transformPoint({ x, y }))
      .every(({ x, y }) => x > -2 && y > -2 && x < this.canvas.width + 2 && y < this.canvas.height + 2);
  (this.canvas.texts ??= []).push({ text, whole });
  fillText.call(this, text, x, y, ...rest);
};
"""

FIND_CLIPPED = """
const page = document.documentElement.clientWidth;
const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.offsetWidth > 0);
const cut = shown("canvas, td, th, dd, p, li, h1, h3, label").filter((element) =>
    element.getBoundingClientRect().right > page + 1 || element.scrollWidth > element.clientWidth + 1);
const labels = shown("canvas").flatMap(({ texts }) => texts.filter(({ whole }) => !whole).map(({ text }) => text));
return [...cut.map((element) => element.outerHTML.slice(0, 80)), ...labels];
"""

# The share of a canvas, left of its colour bar, that is strongly coloured.
VIVID_SHARE = """
const [canvas] = arguments;
const { data } = canvas.getContext("2d").getImageData(0, 0, 0.75 * canvas.width, canvas.height);
let vivid = 0;
for (let at = 0; at < data.length; at += 4) vivid += Math.abs(data[at] - data[at + 2]) > 50;
return (4 * vivid) / data.length;
"""

A4_WIDTH = 718  # CSS pixels between margins of a centimetre


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        # A container has no sandbox to offer. No name resolves, so the browser itself asks for nothing either.
        for argument in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
                         "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"):
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.command = self.driver.execute_cdp_cmd
        self.run = self.driver.execute_script
        self.command("Page.addScriptToEvaluateOnNewDocument", {"source": RECORD_TEXTS})

    def open(self, page: Path, width: int = 1280) -> None:
        self.command("Emulation.setEmulatedMedia", {"media": ""})
        self.resize(width)
        self.driver.get(page.as_uri())

    def resize(self, width: int) -> None:
        self.command("Emulation.setDeviceMetricsOverride",
                     {"width": width, "height": 850, "deviceScaleFactor": 1, "mobile": False})

    def lay_out_on_a4(self) -> None:
        self.command("Emulation.setEmulatedMedia", {"media": "print"})
        self.resize(A4_WIDTH)
        self.settle()

    def settle(self) -> None:
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def find(self, selector: str) -> WebElement:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def canvas(self, title: str, index: int = 0) -> WebElement:
        canvases = self.driver.find_elements(By.CSS_SELECTOR, f'canvas[aria-label="{title}"]')
        return [canvas for canvas in canvases if canvas.is_displayed()][index]

    def texts(self, canvas: WebElement) -> list[str]:
        return self.run("return arguments[0].texts.map(({ text }) => text)", canvas)

    def vivid_share(self, canvas: WebElement) -> float:
        return self.run(VIVID_SHARE, canvas)

    def clipped(self) -> list[str]:
        return self.run(FIND_CLIPPED)

    def point_at(self, canvas: WebElement, place: list[float], tap: bool = False) -> str:
        """What a map or a plot tells of a place in its own coordinates."""
        x, y = self.run("""
            const [canvas, place] = arguments;
            canvas.scrollIntoView({ block: "center" });
            const { left, top } = canvas.getBoundingClientRect();
            const scales = Chart.getChart(canvas)?.scales;
            const [x, y] = scales ? [scales.x.getPixelForValue(place[0]), scales.y.getPixelForValue(place[1])]
                                  : views.find((view) => view.canvas === canvas).toCanvas(place);
            return [left + x, top + y];""", canvas, place)
        if tap:
            self.command("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
            self.command("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self.command("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": x, "y": y})
        self.settle()
        return self.run("""
            const [canvas] = arguments;
            return Chart.getChart(canvas)?.tooltip.body.flatMap(({ lines }) => lines).join("\\n") ??
                canvas.parentNode.querySelector("output:not([hidden])")?.textContent ?? "";""", canvas)

    def errors(self) -> list[str]:
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def requests(self) -> list[str]:
        """Those that reports made since the last call, but for the pages themselves."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        sent = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        return [each["request"]["url"] for each in sent
                if each["documentURL"].startswith("file:") and each["request"]["url"] != each["documentURL"]
                and not each["request"]["url"].startswith("data:")]

    def save_screenshot(self, file: Path) -> None:
        width, height = self.run("return [innerWidth, Math.min(document.body.scrollHeight, 3000)]")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        shot = self.command("Page.captureScreenshot", {"captureBeyondViewport": True, "clip": clip})
        file.write_bytes(base64.b64decode(shot["data"]))
