"""The classes of this package that pickles of 0.3.0 and 0.4.0 name by a module that is gone."""

from golf_agents.old_pickles import install
from golf_train.best_response import Exploitation, Trial
from golf_train.config import sections

install(
    {
        "golf_train.config_tables:ChampionSettings": sections.ChampionSettings,
        "golf_train.config_tables:EvalSettings": sections.EvalSettings,
        "golf_train.config_tables:OpponentSettings": sections.OpponentSettings,
        "golf_train.config_tables:PPOSettings": sections.PPOSettings,
        "golf_train.config_tables:RLlibSettings": sections.RLlibSettings,
        "golf_train.exploitation:Exploitation": Exploitation,
        "golf_train.exploitation:Trial": Trial,
    }
)
