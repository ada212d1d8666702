"""`exploit`: trains a best response to a frozen agent, and reports how much it wins by."""

from golf_train.best_response.result import Exploitation, Trial
from golf_train.best_response.training import exploit
