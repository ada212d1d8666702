"""The `[rllib]` table of a config. It imports no Ray, so that any install can read a config."""

import re

from pydantic import Field, field_validator

from golf_env.support import Schema, brief


class RLlibSettings(Schema):
    """Where the RLlib trainer runs. docs/ray.md explains each key."""

    address: str = ""
    workers: int = Field(default=2, ge=1, le=4096)
    learners: int = Field(default=0, ge=0, le=256)
    timeout: float = Field(default=120.0, gt=0, le=86_400)

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str) -> str:
        parts = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", address)
        if address not in ("", "auto") and not (parts and 0 < int(parts[2]) < 2**16):
            raise ValueError(
                'must be "host:port" of a cluster\'s head, "auto", or "" for a local Ray, '
                f"not {brief(address)}"
            )
        return address
