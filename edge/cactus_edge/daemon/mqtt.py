"""The thread that talks to the broker. Events come from the log, so an outage only delays them."""

import collections
import logging
import ssl
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from cactus_edge.config import Mqtt
from cactus_edge.daemon import topics
from cactus_edge.daemon.journal import Journal
from cactus_edge.daemon.status import Status
from cactus_edge.errors import CactusError
from cactus_edge.uptime import uptime

log = logging.getLogger(__name__)

BATCH = 100
"""Events on their way at once, and so the most that a lost connection can repeat."""
# In seconds.
TICK = 0.2
KEEPALIVE = 30
ANSWER_DEADLINE = 10.0
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 10.0


def tls_context(settings: Mqtt) -> ssl.SSLContext:
    """The broker's certificate and name are always checked."""
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        key = "cert_file"
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise CactusError(f"mqtt.{key}: cannot be loaded: {error.strerror}") from error
    return context


def connect(settings: Mqtt, client_id: str, will: str | None = None) -> Client:
    """A client that the broker has accepted, or a `CactusError`."""
    client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
    client.username_pw_set(settings.username, settings.password)
    if settings.tls:
        client.tls_set_context(tls_context(settings))
    if will:
        client.will_set(will, "offline", qos=1, retain=True)
    answers: list[Any] = []
    client.on_connect = lambda client, data, flags, reason, properties: answers.append(reason)
    try:
        client.connect(settings.host, settings.port or (8883 if settings.tls else 1883), KEEPALIVE)
    except OSError as error:
        raise CactusError(f"cannot reach the MQTT broker: {error.strerror or error}") from error
    deadline = uptime() + ANSWER_DEADLINE
    while not answers and uptime() < deadline and not client.loop(TICK):
        pass
    if not client.is_connected():
        client.disconnect()
        raise CactusError(f"the MQTT broker refused the connection: {answers[0] if answers else 'no answer'}")
    return client


class Publisher(threading.Thread):
    def __init__(
        self, settings: Mqtt, device: str, snapshots: bool, journal: Journal, status: Callable[[], Status]
    ) -> None:
        super().__init__(name="mqtt", daemon=True)
        self.setup = settings, device, snapshots
        self.connected = False
        self.fault: str | None = None
        self._settings, self._snapshots, self._journal, self._status = settings, snapshots, journal, status
        self._prefix = settings.prefix or f"cactus/{topics.level(device)}"
        self._node = topics.identifier(device)
        self._pictures: collections.deque[tuple[str, bytes]] = collections.deque(maxlen=16)
        self._stopping = threading.Event()

    def show(self, camera: str, jpeg: bytes) -> None:
        if self.connected and self._snapshots:
            self._pictures.append((topics.camera_topic(self._prefix, camera, "snapshot"), jpeg))

    def finish(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        pause = FIRST_PAUSE
        while not self._stopping.is_set():
            try:
                client = connect(self._settings, f"cactus-{self._node}", will=f"{self._prefix}/available")
                self.connected, self.fault, pause = True, None, FIRST_PAUSE
                self._serve(client)
            except (CactusError, OSError) as error:
                self.fault = str(error)
                log.warning("%s; events wait in the log", error)
            self.connected = False
            self._stopping.wait(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _serve(self, client: Client) -> None:
        """One connection. It runs paho's loop itself, so its callbacks need no locks."""
        self._client = client
        self._described: object = None
        self._retained: dict[str, bytes] = {}
        self._on_broker: set[str] = set()
        self._unconfirmed: set[int] = set()
        client.on_message = self._hear
        client.on_publish = lambda client, data, number, reason, properties: self._unconfirmed.discard(number)
        home = self._settings.discovery_prefix
        client.subscribe([(f"{home}/status", 0), (f"{home}/+/{self._node}/+/config", 0)])
        self._send(f"{self._prefix}/available", b"online", retain=True)
        while True:
            last_round = self._stopping.is_set()
            self._update_retained()
            events, confirm = self._journal.undelivered(BATCH)
            for event in events:
                self._send(f"{self._prefix}/events", event)
            while self._pictures:  # never retained, so that none outlives a change to privacy
                self._send(*self._pictures.popleft())
            self._await_confirmations()
            confirm()
            if not events:
                if last_round:
                    break
                self._loop()
        self._send(f"{self._prefix}/available", b"offline", retain=True)
        self._await_confirmations()
        client.disconnect()

    def _update_retained(self) -> None:
        status = self._status()
        wanted = topics.states(status, self._prefix)
        outline = [(c.name, [*c.objects], [*c.zones], c.speed_unit, _directions(c.lines)) for c in status.cameras]
        if all(camera.objects for camera in status.cameras):  # or else a bundle's classes are not known yet
            if outline != self._described:
                self._described, home = outline, self._settings.discovery_prefix
                described = topics.discovery(status, self._prefix, home, self._snapshots)
                self._descriptions = described if self._settings.discovery else {}
                for topic, payload in self._descriptions.items():
                    self._send(topic, payload, retain=True)
            for topic in self._on_broker - self._descriptions.keys():
                self._send(topic, b"", retain=True)
            self._on_broker.clear()
            self._on_broker |= self._descriptions.keys()
        for topic in wanted.keys() | self._retained.keys():
            if wanted.get(topic) != self._retained.get(topic):
                self._send(topic, wanted.get(topic, b""), retain=True)
        self._retained = wanted

    def _hear(self, client: Client, data: Any, message: MQTTMessage) -> None:
        if not message.topic.endswith("/status"):
            self._on_broker |= {message.topic} if message.payload else set()
        elif message.payload == b"online":  # Home Assistant has started
            self._described = None

    def _send(self, topic: str, payload: bytes, retain: bool = False) -> None:
        self._unconfirmed.add(self._client.publish(topic, payload, qos=1, retain=retain).mid)

    def _await_confirmations(self) -> None:
        while self._unconfirmed:
            self._loop()

    def _loop(self) -> None:
        if self._client.loop(TICK):
            raise CactusError("the connection to the MQTT broker was lost")


def _directions(lines: dict[str, Any]) -> list[tuple[str, ...]]:
    return [(name, *line.crossings) for name, line in lines.items()]
