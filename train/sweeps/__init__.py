"""Sweeps: seeds times settings, each trained in a run's folder, and then compared as groups."""

from golf_train.sweeps.result import Sweep
from golf_train.sweeps.study import REPORT_FILE, sweep
