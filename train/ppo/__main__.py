"""`python -m golf_train.ppo CONFIG --out DIR` is `golf train`."""

import runpy
import sys

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    runpy.run_module("golf_cli", run_name="__main__")
