"""The Environics ChemPro 100i, an ion-mobility spectrometer on a serial line."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from enose_drivers.driver import DriverSettings
from enose_drivers.reading import Layout

CHANNELS = (*range(1, 8), *range(9, 16))
"""Seven of each polarity; the eighth carries nothing."""
_WEATHER = ("temperature", "humidity")
ABSOLUTE = Layout((*(f"IMS_abs{channel}" for channel in CHANNELS), *_WEATHER), kind="chempro")
RELATIVE = Layout((*(f"IMS_rel{channel}" for channel in CHANNELS), *_WEATHER), kind="chempro")


class ChemProSettings(DriverSettings):
    driver: Literal["chempro"] = "chempro"
    port: Path
    currents: Literal["auto", "absolute", "relative"] = "auto"
    """`auto` asks for absolute currents, and takes relative ones if the device refuses."""

    def layout(self, needed: Collection[str] = ()) -> Layout:
        if self.currents == "auto":  # either may come, so a model for either passes until the first reading
            return Layout((*ABSOLUTE.gas, *RELATIVE.columns), kind="chempro")
        return ABSOLUTE if self.currents == "absolute" else RELATIVE
