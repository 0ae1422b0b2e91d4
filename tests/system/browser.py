"""Headless Chromium, looking at the dashboard that `kuntur web` serves for a pool."""

import contextlib
import json
import os
import shutil
import tempfile

from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import PATIENCE, eventually

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1400,1000")


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with tempfile.TemporaryDirectory(prefix="kuntur-browser-", ignore_cleanup_errors=True) as profile:
        for flag in (*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)):
            options.add_argument(flag)
        with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
            yield driver


class Dashboard:
    """Pages redraw themselves at any moment, so each step looks again until it succeeds."""

    def __init__(self, pool, driver):
        self.driver = driver
        self.server = pool.spawn("kuntur", "web", "--port", "0", "--json", stderr=None)
        said = json.loads(self.server.stdout.readline())
        self.url, self.link = said["url"].rstrip("/"), said["link"]

    def stop(self):
        if self.server.returncode is None:
            self.server.terminate()
            self.server.communicate(timeout=PATIENCE)

    def sign_in(self):
        self.driver.get(self.link)
        self.shows("Overview", "h1")

    def open(self, page):
        self.driver.get(f"{self.url}/#/{page}")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.driver.execute_script(script, selector)

    def shows(self, text, selector="main"):
        def missing():
            found = self.texts(selector)
            return None if any(text in each for each in found) else (text, found)

        eventually(missing, None)

    def click(self, label, within="main"):
        """Clicks the button or link with this text or aria-label."""
        def attempt():
            with contextlib.suppress(exceptions.NoSuchElementException, exceptions.StaleElementReferenceException,
                                     exceptions.ElementClickInterceptedException,
                                     exceptions.ElementNotInteractableException):
                path = f"//{within}//*[self::a or self::button or self::input][not(@disabled)]"
                self.driver.find_element(By.XPATH, f"{path}[. = '{label}' or @aria-label = '{label}']").click()
                return True

        eventually(attempt)

    def type(self, selector, text):
        field = eventually(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))[0]
        field.clear()
        field.send_keys(text)

    def script_errors(self):
        """Exceptions and breaches of the content security policy. A refused request is neither."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
