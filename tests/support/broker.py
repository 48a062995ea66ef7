"""A real broker in a process of its own, and a client that writes down what it hears.

with Broker() as broker, broker.listen("enosed/#") as heard:
    ...  # start something that connects to broker.port
    heard.wait("enosed/kitchen/availability", "online")
"""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import paho.mqtt.client as paho

HOST = "127.0.0.1"
PATIENCE = 60
MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]))

_EMBEDDED_PORTS = set()
_EMBEDDED = """
import asyncio, sys
from enosed.demo.broker import embedded_broker
async def serve():
    async with embedded_broker(int(sys.argv[1])):
        await asyncio.Event().wait()
asyncio.run(serve())
"""


def until(condition, what="the condition", patience=PATIENCE):
    """Poll until `condition()` is true, and return its value. `what` may be a function, called on failure."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def protocol(port):
    """The embedded broker would leave an attempt with MQTT 5 waiting."""
    return {"protocol": "3.1.1"} if port in _EMBEDDED_PORTS else {}


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Broker:
    """Mosquitto when it is installed, and the embedded broker otherwise. `settings` are lines for Mosquitto."""

    def __init__(self, *settings, embedded=MOSQUITTO is None):
        self.port = free_port()
        self.settings = settings or ("allow_anonymous true",)
        self.embedded = embedded
        self.process = None
        self._folder = tempfile.TemporaryDirectory(prefix="broker")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def start(self):
        """Start, or start again on the same port with no retained messages."""
        (_EMBEDDED_PORTS.add if self.embedded else _EMBEDDED_PORTS.discard)(self.port)
        if self.embedded:
            command = [sys.executable, "-c", _EMBEDDED, str(self.port)]
        else:
            lines = [f"listener {self.port} {HOST}", f"user {getpass.getuser()}", "log_dest none"]
            lines += ["max_queued_messages 100000", "set_tcp_nodelay true", *self.settings]
            config = Path(self._folder.name, "mosquitto.conf")
            config.write_text("\n".join(lines) + "\n")
            command = [MOSQUITTO, "-c", config]
        self.process = subprocess.Popen(command)
        until(lambda: self.process.poll() is not None or accepts(self.port), "the broker to listen")
        assert self.process.poll() is None, "the broker did not start"
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        """Keep every connection open, and answer nothing."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def listen(self, *filters, **options):
        return Listener(self.port, *filters, **options)

    def retained(self, *filters):
        """What a new subscriber is handed, by topic."""
        with self.listen(*filters) as heard:
            heard.catch_up()
            return {message.topic: message.payload for message in heard.messages if message.retained}


class Message(NamedTuple):
    topic: str
    payload: object
    """Decoded if it is a JSON object, and text otherwise."""
    retained: bool


class Listener:
    """A client on a thread of its own. It subscribes again after a restart of the broker."""

    def __init__(self, port, *filters, login=None, tls=None):
        self.messages = []
        self._echo = f"test/echo/{os.urandom(6).hex()}"
        self._filters = [*filters, self._echo]
        self._subscribed, self._echoed = threading.Event(), threading.Event()
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id=os.urandom(8).hex())
        client.on_connect = lambda *_: client.subscribe([(topic, 1) for topic in self._filters])
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_disconnect = lambda *_: self._subscribed.clear()
        client.on_message = self._note
        client.on_socket_open = lambda _, __, opened: opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.reconnect_delay_set(0.05, 0.2)
        if login:
            client.username_pw_set(*login)
        if tls:
            client.tls_set_context(tls)
        client.connect(HOST, port)
        client.loop_start()
        assert self._subscribed.wait(PATIENCE), "the broker did not accept the subscription"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def _note(self, _client, _data, message):
        if message.topic == self._echo:
            self._echoed.set()
        elif not message.topic.startswith("test/echo/") and self._wants(message):
            text = message.payload.decode(errors="replace")
            try:
                payload = json.loads(text) if text.startswith("{") else text
            except ValueError:
                payload = text
            self.messages.append(Message(message.topic, payload, bool(message.retain)))

    def _wants(self, message):
        """The embedded broker greets each new client with the retained messages of everybody else's subscriptions."""
        return not message.retain or any(paho.topic_matches_sub(topic, message.topic) for topic in self._filters)

    def publish(self, topic, payload, retain=False):
        assert self._subscribed.wait(PATIENCE), "not connected"
        body = json.dumps(payload) if isinstance(payload, dict) else payload
        self._client.publish(topic, body, qos=1, retain=retain).wait_for_publish(PATIENCE)

    def unsubscribe(self, topic):
        self._filters.remove(topic)
        self._client.unsubscribe(topic)
        self.catch_up()

    def catch_up(self):
        """Return once everything that the broker had accepted so far has been heard."""
        self._echoed.clear()
        self.publish(self._echo, "echo")
        assert self._echoed.wait(PATIENCE), "the broker did not echo"

    def payloads(self, topic):
        return [message.payload for message in list(self.messages) if message.topic == topic]

    def wait(self, topic, text=None, /, **fields):
        """Wait until the newest payload on `topic` is `text`, or an object with these fields, and return it."""

        def newest():
            return self.payloads(topic)[-1:]

        def fits(payload):
            if fields:
                return isinstance(payload, dict) and all(payload.get(key) == value for key, value in fields.items())
            return text is None or payload == text

        return until(
            lambda: [payload for payload in newest() if fits(payload)],
            lambda: f"{text or fields or 'anything'} on {topic}; the newest is {newest()}",
        )[0]
