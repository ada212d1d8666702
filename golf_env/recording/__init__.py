"""Saved games: the record format, and the recorder that follows many tables."""

from golf_env.recording.recorder import Recorder, required
from golf_env.recording.records import record_game, replay_game, walk
