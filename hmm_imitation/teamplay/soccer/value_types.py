"""Types of the numbers in a team file.

The bounds are far beyond any learned value, and keep the arithmetic on a loaded model finite.
"""

from typing import Annotated

from pydantic import Field

_MAX_MAGNITUDE = 10**9
_MAX_COORDINATE_M = 10_000

type Number = Annotated[float, Field(ge=-_MAX_MAGNITUDE, le=_MAX_MAGNITUDE)]
type Amount = Annotated[float, Field(ge=0, le=_MAX_MAGNITUDE)]
type PositiveAmount = Annotated[float, Field(ge=1 / _MAX_MAGNITUDE, le=_MAX_MAGNITUDE)]
type Count = Annotated[int, Field(ge=0, le=_MAX_MAGNITUDE)]
type Coordinate = Annotated[float, Field(ge=-_MAX_COORDINATE_M, le=_MAX_COORDINATE_M)]
type Point = tuple[Coordinate, Coordinate]
type FieldExtent = Annotated[float, Field(ge=1, le=_MAX_COORDINATE_M)]
"""Length or width of the field, in m."""
