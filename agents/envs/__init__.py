"""The one-seat environments, in which agents fill the other seats."""

from golf_agents.envs.forms import OneSeatForm
from golf_agents.envs.one_seat import OneSeatTables, SeatStep
from golf_agents.envs.opponents import Opponents
