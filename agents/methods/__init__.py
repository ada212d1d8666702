"""Methods of training, each a group of runs, compared over their training seeds."""

from golf_agents.methods.group_runs import MAX_RUNS, expand, members_of, weights_digest
from golf_agents.methods.groups import compare_members
