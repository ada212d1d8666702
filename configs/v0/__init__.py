"""The configs of version 0.1.0 that have changed since. They made `ppo-v0`."""
