"""PPO on Ray RLlib. Start reading at `script.py`."""
