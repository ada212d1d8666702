"""An opponent and a callback that upset a run. Worker processes import them from here."""

import os
import time
from pathlib import Path

import golf_agents


class Greedy(golf_agents.Agent):
    def choose(self, decisions):
        return golf_agents.load("greedy", 0).choose(decisions)


def die(row):
    os._exit(1)


class Hanging(Greedy):
    """Hangs once a run in the folder that HANG_AFTER_SAVE_IN names has saved."""

    def choose(self, decisions):
        folder = os.environ.get("HANG_AFTER_SAVE_IN")
        if folder and any(Path(folder).glob("**/progress.csv")):
            os.write(2, b"hanging\n")
            time.sleep(3600)
        return super().choose(decisions)
