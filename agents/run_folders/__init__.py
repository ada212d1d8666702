"""Reading what a training run stored, whichever release wrote it. Nothing here needs torch."""

from golf_agents.run_folders.migration import STATE_FORMAT, checksum, migrate_config, refuse_removed
from golf_agents.run_folders.overrides import (
    QUOTED,
    Overrides,
    key_parts,
    parse_overrides,
    parse_value,
    plain_key,
    plain_value,
    rule_changes,
    split_setting,
)
from golf_agents.run_folders.reading import (
    CHECKPOINT_FOLDER,
    CONFIG_FILE,
    CURVE_FILE,
    DONE_FILE,
    HISTORY_FILE,
    POLICY_FILE,
    STATE_FILE,
    TENSORBOARD_FOLDER,
    VERSIONS_FILE,
    algorithms_seen,
    based_on,
    checkpoint_path,
    folder_of,
    has_ended,
    is_edited,
    policy_digest,
    read_settings,
    read_state,
    run_checkpoints,
    stored_settings,
    versions_seen,
)
