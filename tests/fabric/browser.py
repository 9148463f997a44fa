"""Debian's headless Chromium, which can reach nothing but loopback."""
import os

from harness import until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from simulation.simulator import program


class Browser:
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        # A name under .test stands for one that another site has pointed at this host.
        for flag in ["--headless=new", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
                     "--disable-background-networking", "--disable-component-update",
                     "--no-proxy-server", "--hide-scrollbars", f"--user-data-dir={folder}",
                     "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.*",
                     *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        self.driver = webdriver.Chrome(service=Service(program("chromedriver")), options=options)
        self.run = self.driver.execute_script
        self.resize()

    def resize(self, width=1440, height=900, scheme="light", scale=1):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 600})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def open(self, address, view=""):
        self.driver.get("about:blank")
        self.driver.get(f"http://{address}/{view}")

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".filter(e => e.checkVisibility()).map(e => e.innerText ?? e.textContent)",
                        selector)

    def text(self, selector):
        return " ".join(" ".join(self.texts(selector)).split())

    def count(self, selector):
        return len(self.texts(selector))

    def see(self, selector, *words):
        try:
            until(lambda: all(word in self.text(selector) for word in words))
        except AssertionError:
            raise AssertionError(f"{words} are not in {self.text(selector)!r}") from None

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def complaints(self):
        """What the console has, but for requests that failed."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]

    def close(self):
        self.driver.quit()
