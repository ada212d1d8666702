"""PPO on Stable-Baselines3. `script.py` is the algorithm."""
