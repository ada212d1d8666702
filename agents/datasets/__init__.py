"""Agents' games as data to learn from: in memory, as a NumPy file, and as a Minari dataset."""

from golf_agents.datasets.collecting import collect
from golf_agents.datasets.minari_form import minari_folder
from golf_agents.datasets.writing import write_dataset
