"""Colour names accepted by settings and commands, and the calibrated colour ranges of a camera."""

from typing import Annotated, Literal

from pydantic import Field

from hmm_imitation.world.section import Section

ColorName = Literal["red", "orange", "yellow", "green", "cyan", "blue", "purple", "magenta", "pink"]

NOMINAL_HUES_DEG: dict[str, float] = {
    "red": 0.0,
    "orange": 22.0,
    "yellow": 56.0,
    "green": 125.0,
    "cyan": 184.0,
    "blue": 228.0,
    "purple": 272.0,
    "magenta": 305.0,
    "pink": 335.0,
}
"""Nominal hue of each colour name."""

UnitInterval = Annotated[float, Field(ge=0, le=1)]
Intensity = Annotated[float, Field(ge=0, le=255)]


class ColorRange(Section):
    """HSV region: hues within `spread` of `hue`, above a minimum `saturation` and `value`."""

    hue: float = Field(ge=0, le=360, description="Centre of the hue range, degrees.")
    spread: float = Field(20.0, gt=0, le=180, description="Half width of the hue range, degrees.")
    saturation: UnitInterval = Field(0.45, description="Minimum saturation, 0 to 1.")
    value: Intensity = Field(70.0, description="Minimum brightness, 0 to 255.")


class Palette(Section):
    """Colour ranges of one camera, under the illumination in which `carpet_rgb` was measured.

    A colour without a calibrated range uses its hue in `NOMINAL_HUES_DEG`.
    """

    carpet: ColorRange = ColorRange(hue=122.0, spread=42.0, saturation=0.25, value=45.0)
    carpet_rgb: tuple[Intensity, Intensity, Intensity] = Field(
        (40.0, 130.0, 50.0),
        description="Mean carpet color; each frame's illumination is normalized to match it.",
    )
    line_rgb: tuple[Intensity, Intensity, Intensity] = Field(
        (235.0, 235.0, 235.0), description="Color at the centre of a nearby field line."
    )
    black: Intensity = Field(60.0, description="Maximum brightness of a robot's body.")
    ball: ColorRange | None = None
    named: tuple[tuple[ColorName, ColorRange], ...] = Field(
        (), description="Goal and marker colours, as pairs of a name and a range."
    )

    def get_color_range(self, name: str) -> ColorRange:
        """Return the calibrated range of the colour `name`, or else its nominal range."""
        nominal_range = ColorRange(hue=NOMINAL_HUES_DEG[name], value=min(self.black + 10, 255))
        return next(
            (calibrated_range for key, calibrated_range in self.named if key == name), nominal_range
        )
