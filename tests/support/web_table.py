"""`golf play --web` as a process, and its page in a browser."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

from browser import console, run_before_each_page, set_viewport

PATIENCE = 90  # seconds, as a first game may have to compile
# The page's pauses are there for people.
_HURRY = "{ const wait = setTimeout; window.setTimeout = (then, ms) => wait(then, ms / 100); }"


@contextmanager
def served(folder, *arguments, ignoring=()):
    """Yield the process, and the address that it has printed. It begins `ignoring` some signals."""

    def set_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A test runner may have it ignored.
        for number in ignoring:
            signal.signal(number, signal.SIG_IGN)

    command = [sys.executable, "-m", "golf_cli", "play", "--web", "--no-open", *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, preexec_fn=set_signals, **streams) as process:
        try:
            found = re.search(r"http://\S+", process.stdout.readline())
            assert found, process.stderr.read()
            yield process, found[0]
        finally:
            process.kill()


class Page:
    """The page, as a player uses it."""

    def __init__(self, driver, address, width=1100, height=900):
        self.driver = driver
        driver.get("about:blank")
        set_viewport(driver, width, height)
        run_before_each_page(driver, _HURRY)
        console(driver)  # An earlier page may have missed its server.
        driver.get(address)
        self.await_turn()

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        return self.find(selector)[0].text

    def actions(self):
        script = "return [...document.querySelectorAll('[data-action]')].map(x => x.dataset.action)"
        return sorted(map(int, self.driver.execute_script(script)))

    def wait_for(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, PATIENCE, 0.02).until(lambda _: condition())

    def await_turn(self):
        """Wait until there is something to choose: a move, or to go on."""
        self.wait_for(lambda: self.find("[data-action], :is(#go-on, #again):not([hidden])"))

    def position(self):
        return self.driver.execute_script("return document.body.dataset.position")

    @contextmanager
    def moving(self):
        before = self.position()
        yield
        self.wait_for(lambda: self.position() != before)
        self.await_turn()

    def click(self, action):
        with self.moving():
            self.find(f"[data-action='{action}']")[0].click()

    def press(self, key):
        self.driver.switch_to.active_element.send_keys(key)

    def hasty_action(self):
        """Return a move that ends the round soon: draw, and cover a face-down card."""
        return int(self.find("button.down")[0].get_attribute("data-action"))

    def finish_round(self):
        while self.actions():
            self.click(self.hasty_action())

    def cut_off(self, selector):
        """Return the text of each of these elements that does not fit its width."""
        found = self.find(selector)
        return [x.text for x in found if x.get_property("scrollWidth") > x.rect["width"] + 1]

    def score_card(self):
        rows = self.find("#scores tr")[1:]
        return [[int(cell.text) for cell in row.find_elements("tag name", "td")] for row in rows]
