"""A run's settings: their schema, reading and changing them, and which cannot take effect."""

from golf_train.config.loading import (
    Source,
    changed,
    config_file,
    load_config,
    saved_config,
    shipped_config,
    shipped_configs,
)
from golf_train.config.resolving import (
    as_resumed,
    resumed_config,
    shipped_name,
    with_network_of_init,
)
from golf_train.config.schema import WIN_CHANCE, Config
from golf_train.config.sections import NARROWEST_HIDDEN, PPOSettings, RLlibSettings
from golf_train.config.unread import is_among, never_read, refuse_never_read
