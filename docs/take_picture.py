"""Takes the README's picture: a turn of `golf play --web`, with hints. Run it by `make picture`."""

import tempfile
from pathlib import Path

from browser import start_browser
from web_table import Page, served

FIRST_SLOT, TURNS = 3, 3


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        served(folder, "ppo", "--seed", "3") as (_, address),
        start_browser(Path(folder, "profile")) as driver,
    ):
        page = Page(driver, address, width=1100, height=745)
        page.click(FIRST_SLOT)
        page.click(FIRST_SLOT + 1)
        page.find("#rules summary")[0].click()
        page.find("#hint")[0].click()
        for _ in range(2 * TURNS + 1):  # The last turn stops with a card in hand.
            page.click(int(page.find(".best")[0].get_attribute("data-action")))
        driver.execute_script("document.getAnimations().forEach(motion => motion.finish())")
        driver.save_screenshot(Path(__file__).with_name("table.png"))


if __name__ == "__main__":
    main()
