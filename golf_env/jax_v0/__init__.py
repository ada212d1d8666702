"""Golf in pure JAX, with the interface of Pgx. It plays and observes as `golf_v0` does.

This is the one place where the rules are written a second time. Tests bind it to the kernel.
"""

from golf_env.support import require_extra

require_extra("jax", "jax_v0")

from golf_env.jax_v0.environment import GolfJaxEnv, State, auto_reset  # noqa: E402
from golf_env.jax_v0.promotion import usual_promotion as usual_promotion  # noqa: E402

__all__ = ["State", "auto_reset", "env"]

env = GolfJaxEnv
