import numpy as np

from enosed.daemon.ring_buffer import CAPACITY, RingBuffer
from support.streams import stream


def test_it_holds_the_latest_readings_and_reports_a_channel_that_stops_moving():
    recording = stream(np.zeros((CAPACITY + 100, 6)))
    recording.values[90:, 2] = 7
    buffer = RingBuffer(recording.layout)
    for reading in recording:
        buffer.append(reading)
    assert buffer.stuck() == ("c",) and np.array_equal(buffer.latest().values, recording.values[100:])
