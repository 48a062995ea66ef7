import numpy as np

from enosed.core.pipeline import Pipeline
from enosed.daemon.ring_buffer import CAPACITY, RingBuffer
from support.streams import examples, in_place, presented, stream, trained


def filled(recording, model=None):
    pipeline, buffer = Pipeline("test", recording.layout, model), RingBuffer(recording.layout)
    for reading in recording:
        pipeline.step(reading)
        buffer.append(reading, pipeline)
    return buffer


def test_the_readings_behind_the_last_verdict_outlast_its_purge_and_the_buffers_turn():
    model, recording = trained(examples(["lemon", "fish"], days=1)), presented("lemon", 999)
    behind = filled(recording, model).behind_verdict()
    assert behind.times[0] < 25 and 60 < behind.times[-1] < 115
    assert (behind.values == recording.values[behind.times.astype(int)]).all()
    long = filled(in_place("fish", 999, count=3 * CAPACITY, day=0.0), model).behind_verdict()
    assert long.times[-1] > 3 * CAPACITY - 40 and np.diff(long.times).tolist() == [1] * 255


def test_a_channel_that_stops_moving_is_reported():
    recording = stream(np.zeros((CAPACITY + 100, 6)))
    recording.values[800:, 2] = 7
    assert filled(recording).stuck() == ("c",)
