"""Golf as an OpenSpiel game. Importing this registers `python_six_card_golf`."""

from golf_env.support import require_extra

require_extra("openspiel", "golf_env.open_spiel")

from golf_env.open_spiel.game import GolfGame, GolfState, state_from_view  # noqa: E402

__all__ = ["GolfGame", "GolfState", "state_from_view"]
