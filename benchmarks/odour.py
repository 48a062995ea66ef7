"""When the odour alarm comes: `python -m benchmarks.odour [DATASET]...`

For each recording of a dataset that has an alarm or a freshness, it prints the hours. With no dataset it runs
simulated fridges, whose figures prove no accuracy.
"""

import sys
from itertools import pairwise

import enosed
from enose_drivers.reading import Recording
from enose_drivers.sim.fridge import DAY, Fridge
from enosed.core.events import Odour

SEEDS = range(200, 208)


def alarms(recording: Recording) -> list[float]:
    told = [event for event in enosed.replay(recording) if isinstance(event, Odour)]
    return [now.time - float(recording.times[0]) for before, now in pairwise(told) if now.rising > before.rising]


def household(seed: int, days: int, every: int, kept: float, chicken: float | None = None) -> list[float]:
    fridge = Fridge(seed)
    fridge.use_door(days)
    fridge.shop(days, every, kept)
    if chicken:
        fridge.put("chicken", chicken * DAY)
    return [round(time / DAY - (chicken or 0), 1) for time in alarms(fridge.record(days * DAY))]


def main() -> None:
    for folder in sys.argv[1:]:
        entries = enosed.load_dataset(folder).entries
        print(folder)
        for path in dict.fromkeys(entry.path for entry in entries):
            hours = [round(time / 3600, 1) for time in alarms(enosed.read_recording(path))]
            levels = {
                each.freshness: each.stretch[0] / 3600
                for each in entries
                if each.path == path and each.freshness and each.stretch
            }
            if hours or levels:
                print(f"  {path.name}: rising at {hours}; {levels}")
    for every in () if sys.argv[1:] else (1, 3):
        for kept in (2, 3):
            counts = [len(household(seed, 30, every, kept)) for seed in SEEDS]
            print(f"Shopping every {every} days, eaten within {kept}: alarms in 30 days {counts}")
        print("  A chicken's age at the first alarm:", [household(seed, 15, every, 2, 3)[:1] for seed in SEEDS])


if __name__ == "__main__":
    main()
