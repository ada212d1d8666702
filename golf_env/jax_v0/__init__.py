"""Golf in pure JAX, with the interface of Pgx. It plays and observes as `golf_v0` does.

This is the one place where the rules are written a second time. Tests bind it to the kernel.
"""

from golf_env.support import require_extra

require_extra("jax", "jax_v0")

from golf_env.jax_v0.environment import GolfJaxEnv, State  # noqa: E402

__all__ = ["State", "env"]

env = GolfJaxEnv
