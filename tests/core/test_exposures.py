import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_drivers.reading import Layout, Recording
from enose_drivers.sim.fridge import Fridge
from enose_drivers.sim.scents import Bench
from enosed.core.exposures import find_exposures


@pytest.mark.parametrize("seed", range(5))
def test_a_fridges_door_and_compressor_are_no_smell(seed):
    fridge = Fridge(seed)
    for time in (700, 2000, 3800, 5000, 6900):
        fridge.open_door(time, 40)
    empty = fridge.record(7200)
    assert find_exposures(empty, dict(zip(empty.layout.columns, empty.values[0], strict=True))) == []
    fridge.put("milk", 2000, 3800)
    (found,) = find_exposures(fridge.record(7200), None)
    assert found == (pytest.approx(2000, abs=90), pytest.approx(3800, abs=90), True, True)


def test_a_smell_that_follows_another_did_not_arrive_in_clean_air():
    bench = Bench()
    for scent, start in (("coffee", 100), ("grape", 400), ("vanilla", 500)):
        bench.present(scent, start, start + 100)
    found = [
        (round(each.start, -2), round(each.end, -2), each.from_air) for each in find_exposures(bench.record(900), None)
    ]
    assert found == [(100, 200, True), (500, 600, False)]


@given(
    st.lists(st.sampled_from([0, 1, 1.05, 2, 50, -3, np.nan]), min_size=1, max_size=12),
    st.integers(1, 9),
    st.booleans(),
)
def test_any_signal_gives_stretches_of_itself(levels, hold, falls):
    values = np.repeat(levels, hold)[:, None] * [1.0, 2.0]
    recording = Recording(Layout(("a", "b"), "bme688" if falls else None), 5.0 * np.arange(len(values)), values)
    for each in find_exposures(recording, None):
        assert 0 <= each.start <= each.end <= recording.times[-1]
