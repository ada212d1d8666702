"""PPO on Ray RLlib. Start reading at `trainer.py`."""
