"""Base class of all settings sections."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Immutable settings model that rejects unknown names, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
