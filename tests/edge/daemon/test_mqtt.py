"""The publisher on a real broker, with a status made by hand."""

import json
import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import msgspec
import pytest

from cactus_edge.config import Mqtt
from cactus_edge.daemon import machine
from cactus_edge.daemon.metrics import render_metrics
from cactus_edge.daemon.mqtt import Publisher, connect
from cactus_edge.daemon.status import CameraStatus, LineStatus, Measure, Status, ZoneStatus
from cactus_edge.errors import CactusError
from rig import Broker, free_port, until

COUNTS = {"car": 2, "all": 3, "a/b": 0, "a+b": 0}
LINE = LineStatus({"in": COUNTS, "out": COUNTS}, {"in": Measure(1, 31.5, 31.5), "out": Measure(1, 9.0, 9.0)})
CAMERA = CameraStatus(
    *('yard/#"1"', "tracking", None, None, (64, 48), 15, 0.01, 0.02, 100, 0, 0, 0, "0" * 64, "built-in", COUNTS),
    *({"Tür": LINE}, {"porch": ZoneStatus(COUNTS, COUNTS, Measure(1, 4.0, 4.0))}, "km/h"),
)
STATUS = Status("ok", [], [], "pi", "1.0", False, 5.0, 48.5, 10**9, 0, True, [CAMERA])


@contextmanager
def publishing(port, status=STATUS):
    journal = SimpleNamespace(undelivered=lambda most: ([], lambda: None))
    publisher = Publisher(Mqtt("127.0.0.1", port), "pi", False, journal, lambda: status)
    publisher.start()
    yield publisher
    publisher.finish()
    publisher.join()


def described(broker):
    return {topic: json.loads(text) for topic, text in broker.latest().items() if topic.endswith("/config") and text}


def test_every_entity_has_a_state_and_names_stay_one_level(broker):
    with publishing(broker.port):
        until(lambda: "cactus/pi/health" in broker.latest())
    until(lambda: broker.latest()["cactus/pi/available"] == b"offline")
    latest, entities = broker.latest(), described(broker)
    assert len({entity["unique_id"] for entity in entities.values()}) == len(entities) == 25
    for topic, entity in entities.items():
        assert re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/[\w-]+/config", topic, re.ASCII)
        assert entity["state_topic"] in latest and all(each["topic"] in latest for each in entity["availability"])
    yard = 'cactus/pi/yard%2F%23"1"'
    assert [latest[f"{yard}/{label}"] for label in ("car", "all", "%61ll", "a%2Fb")] == [b"2", b"5", b"3", b"0"]
    assert (latest["cactus/pi/Tür/in/speed/last"], latest["cactus/pi/porch/zone/occupied"]) == (b"31.5", b"ON")


def test_discovery_is_repeated_for_home_assistant_and_stale_entities_are_deleted(broker):
    with publishing(broker.port):
        until(lambda: len(described(broker)) == 25)
        broker.messages.clear()
        broker.client.publish("homeassistant/status", "online")
        until(lambda: len(described(broker)) == 25)
    fewer = msgspec.structs.replace(STATUS, cameras=[msgspec.structs.replace(CAMERA, lines={})])
    with publishing(broker.port, fewer):
        until(lambda: len(described(broker)) == 13)


def test_tls_checks_the_broker_and_shows_our_certificate(tmp_path, needs):
    needs("mosquitto")
    for name in ("broker", "client"):
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -days 1"
        words += f" -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        subprocess.run([needs("openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True)
    port = free_port()
    listener = f"listener {port} 127.0.0.1\nallow_anonymous true\nrequire_certificate true\n"
    listener += "certfile broker.pem\nkeyfile broker.key\ncafile client.pem"
    trust = {"ca_file": str(tmp_path / "broker.pem")}
    own = {"cert_file": str(tmp_path / "client.pem"), "key_file": str(tmp_path / "client.key")}
    with Broker(tmp_path, listener).start().listen():
        assert connect(Mqtt("127.0.0.1", port, tls=True, **trust, **own), "").is_connected()
        for host, files, cause in (
            ("127.0.0.1", own, "certificate verify failed"),
            ("localhost", trust | own, "mismatch"),
            ("127.0.0.1", trust, "MQTT broker"),
        ):
            with pytest.raises(CactusError, match=cause):
                connect(Mqtt(host, port, tls=True, **files), "")


def test_a_refused_login_is_named(tmp_path, needs):
    needs("mosquitto")
    port = free_port()
    closed = Broker(tmp_path, f"listener {port} 127.0.0.1\nallow_anonymous false")
    with closed.start().listen(), pytest.raises(CactusError, match="Not authorized"):
        connect(Mqtt("127.0.0.1", port), "")


def test_two_boards_with_one_image_get_different_names(monkeypatch):
    names = set()
    for serial in (b"1000a", b"1000b"):
        monkeypatch.setattr(machine, "_read", lambda path, serial=serial: serial if "serial" in path else b"same")
        names.add(machine.device_name())
    assert len(names) == 2


def test_metrics_have_the_temperature_and_escape_names(tmp_path):
    (tmp_path / "thermal_zone0").mkdir()
    (tmp_path / "thermal_zone0/temp").write_text("48500\n")
    assert (machine.temperature(tmp_path), machine.temperature(tmp_path / "none")) == (48.5, None)
    lines = render_metrics(STATUS).decode().splitlines()
    assert {"cactus_temperature_celsius 48.5", r'cactus_frames_total{camera="yard/#\"1\""} 100.0'} <= set(lines)
