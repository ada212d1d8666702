"""A headless browser for tests of pages: `from browser import browser, visit`.

It is Chromium, or Firefox with `GOLF_TEST_BROWSER=firefox`. Neither can look up a host's name.
"""

import json
import os
import shutil

import pytest

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--window-size=1100,900",
]
FIREFOX_SETTINGS = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,  # no DNS over HTTPS
    "toolkit.telemetry.enabled": False,
}


def start_browser(profile):
    """Start the browser that the environment asks for, with its profile in a folder."""
    starters = {"chromium": _start_chromium, "firefox": _start_firefox}
    return starters[os.environ.get("GOLF_TEST_BROWSER", "chromium")](profile)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


def _program(*names):
    """Return the path of a program. Given its driver's path, Selenium downloads nothing."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{names[0]} must be on PATH")
    return path


def _start_chromium(profile):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", "chromium-browser")
    for flag in (*CHROMIUM_FLAGS, f"--user-data-dir={profile}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _start_firefox(profile):
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.enable_bidi = True
    for name, value in FIREFOX_SETTINGS.items():
        options.set_preference(name, value)
    # `set_dark` changes a setting of the running browser, which takes "system access".
    flags = ["--allow-system-access", "--profile-root", str(profile)]
    service = webdriver.FirefoxService(_program("geckodriver"), service_args=flags)
    driver = webdriver.Firefox(options, service)

    # Firefox keeps no logs for its driver, so its events are collected as they come.
    driver.messages = []
    driver.script.add_console_message_handler(lambda entry: driver.messages.append(entry.text))
    driver.script.add_javascript_error_handler(lambda entry: driver.messages.append(entry.text))
    return driver


def set_viewport(driver, width, height=900):
    """Give pages this many CSS pixels, until it is set again."""
    if driver.name == "firefox":
        size = {"width": width, "height": height}
        driver.browsing_context.set_viewport(driver.current_window_handle, size)
    else:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def set_dark(driver, dark):
    """Choose the dark setting or the light one, until it is set again."""
    if driver.name == "firefox":
        script = "Services.prefs.setIntPref(...arguments)"
        with driver.context(driver.CONTEXT_CHROME):
            setting = "layout.css.prefers-color-scheme.content-override"
            driver.execute_script(script, setting, 0 if dark else 1)
    else:
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})


def run_before_each_page(driver, script):
    """Have a script run ahead of those of every page that is opened from now on."""
    if driver.name == "firefox":
        driver.script.add_preload_script(f"() => {{ {script} }}")
    else:
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": script})


def console(driver):
    """Return the console's messages and errors since the last call."""
    if driver.name == "firefox":
        messages, driver.messages = driver.messages, []
        return messages
    return [entry["message"] for entry in driver.get_log("browser")]


def visit(driver, path):
    """Open a file. Return the console's messages, and all else that the page asked to load."""
    driver.get("about:blank")
    console(driver)
    open_page = _open_in_firefox if driver.name == "firefox" else _open_in_chromium
    urls = open_page(driver, path.as_uri())
    others = [url for url in urls if url != path.as_uri() and not url.startswith("data:")]
    return console(driver), others


def _open_in_chromium(driver, address):
    driver.get_log("performance")
    driver.get(address)
    events = [json.loads(entry["message"])["message"] for entry in driver.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    urls = [r["request"]["url"] for r in requests if r["documentURL"] == address]
    assert address in urls
    return urls


def _open_in_firefox(driver, address):
    """Firefox does not list the files that a page loads, so its elements are asked too."""
    driver.get(address)
    return driver.execute_script("""
        const loaded = performance.getEntriesByType("resource").map(entry => entry.name);
        const linked = [...document.querySelectorAll("[src], link")].map(x => x.src ?? x.href);
        return [...new Set([...loaded, ...linked])];
    """)
