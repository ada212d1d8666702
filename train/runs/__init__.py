"""What every trainer shares: a run's folder, its saved state and its logs."""

from golf_train.runs.folder import agent_files, owns
