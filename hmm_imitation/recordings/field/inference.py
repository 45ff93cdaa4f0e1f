"""Completion of the field's settings from a recording, shared by tables, bags and match logs."""

from collections.abc import Sequence

from hmm_imitation.recordings.field.location import FieldLocation
from hmm_imitation.recordings.field.standards import apply_field_length, compute_field_scale
from hmm_imitation.recordings.field.width import estimate_field_width
from hmm_imitation.recordings.tracks.track_set import TrackSet
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings

_LENGTH_MISMATCH_TOLERANCE = 0.03


def get_stated_length(settings: Settings) -> float | None:
    """Return the field's length in m if `settings` state it, and None if it is the default."""
    return settings.field.length if "length" in settings.field.model_fields_set else None


def infer_field(
    settings: Settings, location: FieldLocation, period_tracks: Sequence[TrackSet]
) -> tuple[Settings, list[str]]:
    """Return `settings` with the unstated dimensions inferred, and notes on what was assumed."""
    stated_names = settings.field.model_fields_set
    settings = apply_field_length(settings, location.length_m)
    field, assumptions, notes = settings.field, [], []
    if "length" not in stated_names:
        assumptions.append(f"length from {location.evidence}")
    elif abs(location.length_m / field.length - 1) > _LENGTH_MISMATCH_TOLERANCE:
        notes.append(
            f"field.length is {field.length:g} m in the settings, but {location.length_m:g} m "
            f"by {location.evidence}; remove the setting to use the latter"
        )
    if "width" not in stated_names:
        radius_m = compute_field_scale(settings).control_radius_m
        width_m = estimate_field_width(period_tracks, location, field.width, radius_m)
        assumptions.append("standard width" if width_m == field.width else "width from the play")
        settings = override_settings(settings, field={"width": width_m})
    if "goal_width" not in stated_names:
        assumptions.append("standard goals")
    if assumptions:
        notes.append(
            f"assumed a field of {field.length:g} x {settings.field.width:g} m with "
            f"{field.goal_width:g} m goals ({'; '.join(assumptions)}); "
            "`field` in --config states another"
        )
    return settings, notes
