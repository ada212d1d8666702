"""PPO on Stable-Baselines3. Start reading at `script.py`."""
