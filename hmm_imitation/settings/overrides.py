"""Modified copies of the immutable settings."""

from collections.abc import Mapping

from hmm_imitation.settings import Settings


def override_settings(settings: Settings, **sections: Mapping[str, object]) -> Settings:
    """Return a copy of `settings` with some values replaced, without validating them.

    Args:
        settings: Settings to copy.
        **sections: For each section name, the new values by setting name.
    """
    update = {
        name: getattr(settings, name).model_copy(update=overrides)
        for name, overrides in sections.items()
    }
    return settings.model_copy(update=update)


def override_method(settings: Settings, method: str) -> Settings:
    """Return a copy of `settings` with `method` set for both behaviour and recognition."""
    return override_settings(settings, behavior={"method": method}, recognition={"method": method})
