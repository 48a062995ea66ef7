"""What a model asks of the stream that it is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from enose_models.errors import ModelError
from enose_models.features import Floats
from enose_models.serialization import Serializable

CONDITIONS = {"kind": "sensor kind", "heater_profile": "heater profile", "duty_cycle": "duty cycle"}
WEATHER_MARGINS = {"temperature": (10.0, "°C"), "humidity": (30.0, "%")}
"""How far the weather may lie outside what was trained. A room and a fridge differ by more."""
CADENCE_MARGIN = 4.0


@dataclass(frozen=True, eq=False)
class InputSpec(Serializable, tag="input_spec"):
    channels: tuple[str, ...]
    weather: tuple[str, ...]
    """Weather columns that the model decides from. The default recipe has none."""
    conditions: Mapping[str, str | None]
    """By the keys of `CONDITIONS`; `None` where the recordings did not say."""
    cadence: tuple[float, float] | None
    """The shortest and the longest time between readings that it was trained on."""
    climate: Mapping[str, tuple[float, float]]
    """The range of temperature and of humidity that it was trained in."""
    scale: Floats
    """For each channel, the reading below which its level is linear rather than logarithmic."""
    polarity: int = 0
    """1 if the taught smells raise the readings, -1 if they lower them, and 0 if neither holds."""
    air: Floats | None = None
    """The channels' readings in the clean air that was taught."""

    def __post_init__(self) -> None:
        shapes = {self.scale.shape, self.scale.shape if self.air is None else self.air.shape}
        if shapes != {(len(self.channels),)} or not (self.scale > 0).all() or self.polarity not in (-1, 0, 1):
            raise ValueError("its channels and their scales do not fit together")

    def locate(self, columns: Sequence[str], conditions: Mapping[str, str | None]) -> list[int]:
        """Where the channels, then the weather columns, stand in a stream. Raises if the stream does not suit."""
        for key, words in CONDITIONS.items():
            trained, given = self.conditions[key], conditions[key]
            if trained and given and trained.casefold() != given.casefold():
                raise ModelError(
                    f"the model was trained with {words} {trained}, but these readings have {given}. "
                    "Train one on recordings from this set-up"
                )
        place = {name.casefold(): index for index, name in enumerate(columns)}
        wanted = (*self.channels, *self.weather)
        if missing := [name for name in wanted if name.casefold() not in place]:
            raise ModelError(
                f"the model needs channels that these readings lack: {_some(missing)}. They have {_some(columns)}. "
                "Train one on recordings from this sensor"
            )
        return [place[name.casefold()] for name in wanted]

    def outside(self, cadence: float, weather: Mapping[str, float]) -> str | None:
        """In what way the present conditions are unlike those trained, if any."""
        if self.cadence and not self.cadence[0] / CADENCE_MARGIN <= cadence <= self.cadence[1] * CADENCE_MARGIN:
            return f"readings come every {cadence:.2g} s, but every {self.cadence[0]:.2g} s in training"
        for name, value in weather.items():
            (low, high), (margin, unit) = self.climate[name], WEATHER_MARGINS[name]
            if value < low - margin or value > high + margin:
                return f"the {name} is {value:.0f} {unit}, but was {low:.0f} to {high:.0f} {unit} in training"
        return None


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:16]) + (", ..." if len(names) > 16 else "")
