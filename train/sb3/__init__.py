"""What a Stable-Baselines3 script needs of ours: a fast `VecEnv`, and self-play."""

from golf_env.support import require_extra

try:
    from golf_train.sb3.self_play import SelfPlay
    from golf_train.sb3.vec_env import GolfVecEnv
except ImportError:
    require_extra("train", "GolfVecEnv")
    raise

__all__ = ["GolfVecEnv", "SelfPlay"]
