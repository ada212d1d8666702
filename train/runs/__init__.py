"""What every trainer shares: a run's folder, its saved state and its logs."""

from golf_train.runs.folder import agent_files, owns
from golf_train.runs.sources import first_shared, same_file
