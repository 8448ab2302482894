"""The daemon and its real counterparts, as processes on loopback. The tests use them too."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from cactus_edge.eventlog.schema import FILE_NAME, read_log

CACTUS = [sys.executable, "-m", "cactus_edge"]
DEADLINE = 180
"""Seconds. A first start compiles the tracker."""
GATE = '[[lines]]\nname = "gate"\npoints = [[0.5, 0.0], [0.5, 1.0]]\n'
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def find_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, deadline=DEADLINE):
    """The first true value of `condition`."""
    end = time.monotonic() + deadline
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"waited {deadline} s for line {condition.__code__.co_firstlineno}")
        time.sleep(0.05)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def camera(source, name="yard", **keys):
    """A [[cameras]] table. A file plays in a loop."""
    keys = {"name": name, "source": source and str(source), "loop": isinstance(source, Path) or None} | keys
    return "[[cameras]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value)


class Process(contextlib.AbstractContextManager):
    """A program that can be started and stopped again and again, with its output in a file."""

    process = None

    def __init__(self, command, output, port=None, environment=None):
        self.command, self.output, self.port, self.environment = command, output, port, environment or {}

    def start(self):
        with self.output.open("ab") as output:
            settings = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "cwd": self.output.parent}
            self.process = subprocess.Popen(self.command, env=os.environ | self.environment, **settings)
        return self

    def ready(self):
        until(lambda: self.check_alive() and listening(self.port))
        return self

    def check_alive(self):
        assert self.process.poll() is None, self.output.read_text()
        return True

    def send(self, number):
        self.process.send_signal(number)

    def stop(self, number=signal.SIGKILL):
        self.send(number)
        return self.process.wait(DEADLINE)

    def __exit__(self, *failure):
        if self.process:
            self.stop()


class Daemon(Process):
    """`cactus run` on `config`, to which the page's port is added."""

    def __init__(self, folder, config, page="", launcher=CACTUS, environment=None, state=None):
        self.state, self.config, self._page = state or folder / "state", folder / "site.toml", page
        command = [*launcher, "run", self.config, "--state-dir", self.state]
        super().__init__(command, folder / "daemon.txt", free_port(), environment)
        self.configure(config)

    def configure(self, config):
        self.config.write_text(f"{config}\n[page]\nport = {self.port}\n{self._page}\n", encoding="utf-8")

    def get(self, path, **headers):
        """The code and the body."""
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", headers=headers)
        try:
            with _OPENER.open(request, timeout=DEADLINE) as answer:
                return answer.status, answer.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def health(self):
        return json.loads(self.ready().get("/healthz")[1])

    def camera(self, index=0):
        return until(lambda: self.health()["cameras"])[index]

    def tracks_on(self, frames=5, index=0):
        """Wait for that many more frames."""
        target = self.camera(index)["frames"] + frames
        until(lambda: self.camera(index)["frames"] >= target)
        return self

    def logged(self):
        with read_log(self.state / FILE_NAME) as database:
            return [json.loads(body) for (body,) in database.execute("SELECT body FROM events ORDER BY serial")]

    def children(self):
        listing = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, check=False).stdout
        return [int(number) for number in listing.split()]


class Broker(Process):
    """Mosquitto, with a subscriber's session that outlives a restart."""

    def __init__(self, folder, settings=""):
        port, config = free_port(), folder / "mosquitto.conf"
        config.write_text(
            f"user root\nper_listener_settings true\npersistence true\npersistence_location {folder}/\n"
            f"max_queued_messages 0\nlistener {port} 127.0.0.1\nallow_anonymous true\n{settings}\n"
        )
        super().__init__([find_program("mosquitto"), "-c", config], folder / "mosquitto.txt", port)
        self.table = f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\nprefix = "site"\n'
        self.messages, self.client = [], None

    def listen(self):
        subscribed = []
        self.client = client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        client.reconnect_delay_set(0.1, 0.5)
        client.on_message = lambda client, data, message: self.messages.append((message.topic, message.payload))
        client.on_subscribe = lambda *answer: subscribed.append(answer)
        client.connect("127.0.0.1", self.ready().port)
        client.subscribe("#", qos=1)
        client.loop_start()
        until(lambda: subscribed)
        return self

    def events(self):
        return [json.loads(payload) for topic, payload in self.messages if topic.endswith("/events")]

    def latest(self):
        return dict(self.messages)

    def __exit__(self, *failure):
        super().__exit__()
        if self.client:
            self.client.disconnect()
            self.client.loop_stop()


class StreamServer(Process):
    """MediaMTX. Anyone may publish, and `password` guards reading."""

    def __init__(self, folder, password=None):
        port, config = free_port(), folder / "mediamtx.yml"
        users = [{"user": "any", "permissions": [{"action": "publish"}, *[{"action": "read"}] * (not password)]}]
        users += [{"user": "admin", "pass": password, "permissions": [{"action": "read"}]}] * bool(password)
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspTransports": ["tcp"],
            "rtspAddress": f"127.0.0.1:{port}",
            "authInternalUsers": users,
            "paths": {"all_others": None},
        }
        config.write_text(json.dumps(settings))
        super().__init__([find_program("mediamtx"), config], folder / "mediamtx.txt", port)

    def url(self, path="yard", login=""):
        return f"rtsp://{login}127.0.0.1:{self.port}/{path}"

    def publisher(self, video, path="yard"):
        """FFmpeg, which sends a video round and round as it is."""
        words = ["ffmpeg", "-v", "error", "-re", "-stream_loop", "-1", "-i", video, "-c", "copy", "-f", "rtsp"]
        return Process([*words, "-rtsp_transport", "tcp", self.url(path)], self.output.with_name("ffmpeg.txt"))


def encode_as_camera(source, target, size, codec="libx264", key_interval=15):
    """As network cameras do: no B-frames, and a key frame at a fixed interval."""
    words = ["ffmpeg", "-v", "error", "-i", source, "-s", size, "-c:v", codec, "-preset", "veryfast", "-bf", "0"]
    quiet = ["-x265-params", "log-level=none:bframes=0"] * (codec == "libx265")
    subprocess.run([*words, "-g", str(key_interval), *quiet, target], check=True, stdin=subprocess.DEVNULL)
    return target


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid, own_only=False):
    """`own_only` leaves out the libraries' pages, which the kernel may take back and so hide a leak."""
    resident, shared = map(int, Path(f"/proc/{pid}/statm").read_text().split()[1:3])
    return (resident - shared * own_only) * os.sysconf("SC_PAGE_SIZE") / 1e6


def verdict(passed, line):
    """Print a benchmark's figure, with the load that it was taken under. Returns `passed`."""
    print(f"{'ok    ' if passed else 'MISSED'} {line} [load {os.getloadavg()[0]:.1f}]", flush=True)
    return passed
