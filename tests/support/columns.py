"""The same named values by each way in, as one dictionary a reading."""

import json
import math

from enose_drivers.driver import Context
from enose_drivers.files import Options, read_file
from enose_drivers.serial_lines import SerialLinesSettings
from enose_drivers.serial_lines.decoder import LineDecoder
from enosed.config import build_driver
from enosed.mqtt.decoder import MessageDecoder
from enosed.mqtt.settings import MqttSourceSettings


def by_name(reading):
    pairs = zip(reading.layout.columns, reading.values.tolist(), strict=True)
    return {name: None if math.isnan(value) else value for name, value in pairs}


def line_decoder(header=(), context=None, **keys):
    settings = SerialLinesSettings(port="unused", **keys)
    driver = build_driver(settings, context or Context())
    return LineDecoder(settings, driver, header), driver


def message_decoder(context=None, topic="node", **keys):
    settings = MqttSourceSettings(topic=topic, **keys)
    driver = build_driver(settings, context or Context())
    return MessageDecoder(settings, driver), driver


def by_file(path, text, rate=1, **options):
    path.write_text(text, newline="")
    (stream,) = read_file(path, Options(foreign=True, rate=rate, **options)).streams
    return [by_name(reading) for reading in stream.recording]


def by_serial(text, **keys):
    decoder, _ = line_decoder(**keys)
    return [by_name(row) for row in (*decoder.feed(text.encode(), 0.0), *decoder.feed(b"", 100.0))]


def by_mqtt(messages, **keys):
    decoder, _ = message_decoder(**keys)
    payloads = [each if isinstance(each, str) else json.dumps(each) for each in messages]
    return [by_name(each) for at, text in enumerate(payloads) for each in decoder.decode("node", text.encode(), at)]


def by_topics(messages, **keys):
    """Of (seconds, name, value), as ESPHome publishes them."""
    decoder, _ = message_decoder(topic="node/sensor/+/state", **keys)
    found = [decoder.decode(f"node/sensor/{name}/state", str(value).encode(), time) for time, name, value in messages]
    return [by_name(each) for readings in (*found, decoder.flush()) for each in readings]
