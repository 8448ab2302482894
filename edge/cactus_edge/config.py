"""The config file: every key with its default and its limits. A fault is reported with the key that has it."""

import ipaddress
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from cactus_edge.counting.layout import Ground, Layout, Line, Mask, Name, Table, Zone, check_name
from cactus_edge.errors import CactusError, check_format

FORMAT_VERSION = 1
LARGEST_FILE = 1 << 20
MOST_CAMERAS, MOST_SHAPES = 32, 256
STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
CSI_SOURCE = re.compile(r"(rpicam|jetson):(\d)")
RPICAM_ROW = 128
"""Pixels. rpicam-vid pads its rows, to a length that depends on the board; this suits them all."""

DEEP_KEY = re.compile(rb"""(\.[ \t]*([\w-]+|"([^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}""")
"""tomllib's time and memory grow as the square of a dotted key's length."""

Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"\A[^\x00]*\Z")]
Topic = Annotated[str, Meta(max_length=200, pattern=r"\A[^+#$/\x00-\x1f]+(/[^+#/\x00-\x1f]+)*\Z")]
Port = Annotated[int, Meta(ge=1, le=65535)]
Rate = Annotated[float, Meta(ge=0.01, le=10_000)]
Side = Annotated[int, Meta(ge=16, le=8192, multiple_of=2)]
Kind = Literal["stream", "usb", "csi", "command", "file"]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Camera(Table, frozen=True):
    name: Name = "camera"
    source: Text | None = None
    """It may hold a password anywhere, so no message ever quotes it."""
    command: Annotated[tuple[Text, ...], Meta(max_length=256)] = ()
    """A program that writes raw frames to its stdout, in place of `source`."""
    size: tuple[Side, Side] | None = None
    pixel_format: Literal["yuv420", "nv12", "bgr", "grey"] = "yuv420"
    fps: Rate | None = None
    max_fps: Rate | None = None
    timeout: Annotated[float, Meta(ge=0.5, le=600)] = 3.0
    """Seconds without a frame after which the source is opened again."""
    loop: bool = False
    bundle: Text | None = None
    object_size: Annotated[float, Meta(ge=1, le=16384)] | None = None

    def __post_init__(self) -> None:
        check_name(self.name)
        if bool(self.source) == bool(self.command):
            raise ValueError("a camera needs either a `source` or a `command`")
        if self.command and not self.size:
            raise ValueError("a `command` needs the `size` of its frames")
        if any(re.search(r"://.*(@|pass|pwd)", word, re.IGNORECASE) for word in self.command):
            raise ValueError("every user can read a `command`, so a URL with a password must be a `source`")
        if self.kind == "stream" and str(self.source).partition("://")[0] not in STREAM_SCHEMES:
            raise ValueError(f"a URL as `source` must start with one of {'://, '.join(STREAM_SCHEMES)}://")
        if self.size and self.kind in ("stream", "file"):
            raise ValueError(f"`size` cannot be set for a {self.kind}")
        if self.fps and self.kind == "stream":
            raise ValueError("`fps` cannot be set for a stream; `max_fps` tracks fewer of its frames")
        if self.kind == "csi" and self.size and self.size[0] % RPICAM_ROW:
            raise ValueError(f"the width in `size` must be a multiple of {RPICAM_ROW} for a CSI camera")

    @property
    def kind(self) -> Kind:
        if self.source is None:
            return "command"
        if "://" in self.source:
            return "stream"
        if CSI_SOURCE.fullmatch(self.source):
            return "csi"
        return "usb" if re.match("/dev/(?!shm/)", self.source) else "file"


class Log(Table, frozen=True):
    quota_mb: Annotated[float, Meta(ge=5, le=1e6)] = 1000
    keep_days: Annotated[float, Meta(ge=0.01, le=36_500)] = 45
    flush_seconds: Annotated[float, Meta(ge=0, le=60)] = 5
    """The least time between two writes, which spares an SD card. An event is published once it is written."""


class Mqtt(Table, frozen=True):
    host: Annotated[
        str, Meta(max_length=253, pattern=r"\A([\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*:[0-9a-fA-F:]+)\Z")
    ]
    port: Port | None = None
    username: Text | None = None
    password: Text | None = None
    tls: bool = False
    ca_file: Text | None = None
    cert_file: Text | None = None
    key_file: Text | None = None
    prefix: Topic | None = None
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    def __post_init__(self) -> None:
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError("certificates need `tls = true`")
        if self.key_file and not self.cert_file:
            raise ValueError("a `key_file` needs a `cert_file`")
        if self.password and not self.username:
            raise ValueError("a `password` needs a `username`")


class Page(Table, frozen=True):
    enabled: bool = True
    host: Annotated[str, Meta(pattern=r"\A(localhost|[0-9a-fA-F.:]{2,45})\Z")] = "127.0.0.1"
    port: Port = 8642
    token: Annotated[str, Meta(min_length=16, max_length=256)] | None = None

    def __post_init__(self) -> None:
        if self.enabled and not self.token and not is_loopback(self.host):
            raise ValueError(f"a page on {self.host} can be reached from other machines, so it needs a `token`")


class Snapshots(Table, frozen=True):
    enabled: bool = False
    quota_mb: Annotated[float, Meta(ge=0.01, le=1e6)] = 200


class Config(Table, frozen=True):
    format_version: int = FORMAT_VERSION
    device: Name | None = None
    privacy: bool = False
    provider: Text = "CPUExecutionProvider"
    events: Text | None = None
    cameras: Annotated[tuple[Camera, ...], Meta(max_length=MOST_CAMERAS)] = ()
    lines: Annotated[tuple[Line, ...], Meta(max_length=MOST_SHAPES)] = ()
    zones: Annotated[tuple[Zone, ...], Meta(max_length=MOST_SHAPES)] = ()
    masks: Annotated[tuple[Mask, ...], Meta(max_length=MOST_SHAPES)] = ()
    ground: Ground | Annotated[tuple[Ground, ...], Meta(max_length=MOST_CAMERAS)] = ()
    log: Log = Log()
    mqtt: Mqtt | None = None
    page: Page = Page()
    snapshots: Snapshots = Snapshots()

    def __post_init__(self) -> None:
        if self.device:
            check_name(self.device)
        owners: dict[str, str] = {}
        for key in ("cameras", "lines", "zones"):  # they share one level of the MQTT topics
            for index, named in enumerate(getattr(self, key)):
                if (owner := owners.setdefault(named.name, f"{key}[{index}]")) != f"{key}[{index}]":
                    raise ValueError(f"{key}[{index}].name: {named.name!r} is already the name of {owner}")
        names = [camera.name for camera in self.cameras]
        drawn: dict[str, tuple[Line | Zone | Mask | Ground, ...]]
        drawn = {"lines": self.lines, "zones": self.zones, "masks": self.masks, "ground": self._grounds}
        for key, shapes in drawn.items():
            for index, shape in enumerate(shapes):
                if shape.camera not in names and len(names) > (shape.camera is None):
                    raise ValueError(f"{key}[{index}].camera: must be one of {_listed(names)}")
        grounded = [ground.camera for ground in self._grounds]
        if len(set(grounded)) < len(grounded) or (None in grounded and len(grounded) > 1):
            raise ValueError("ground: a camera can have only one")

    @property
    def _grounds(self) -> tuple[Ground, ...]:
        return (self.ground,) if isinstance(self.ground, Ground) else self.ground

    @property
    def keeps_snapshots(self) -> bool:
        return self.snapshots.enabled and not self.privacy

    @property
    def inputs(self) -> list[Path]:
        """The files that it names, and that nothing may overwrite."""
        names = [camera.bundle for camera in self.cameras]
        names += [camera.source for camera in self.cameras if camera.kind == "file"]
        names += [self.mqtt.ca_file, self.mqtt.cert_file, self.mqtt.key_file] if self.mqtt else []
        return [Path(name) for name in names if name]

    def layout(self, camera: str) -> Layout:
        def own(shapes: Iterable[Any]) -> tuple[Any, ...]:
            return tuple(shape for shape in shapes if shape.camera in (None, camera))

        return Layout(own(self.lines), own(self.zones), own(self.masks), *own(self._grounds))

    def choose_camera(self, name: str | None) -> str:
        """The name that `--camera` stands for. A config with no camera in it can still name one in its shapes."""
        shapes: list[Line | Zone | Mask | Ground] = [*self.lines, *self.zones, *self.masks, *self._grounds]
        names = [camera.name for camera in self.cameras] or sorted({shape.camera for shape in shapes if shape.camera})
        if name not in names and len(names) > (name is None):
            raise CactusError(f"--camera must be one of {_listed(names)}")
        return name or (names[0] if names else "camera")


def read_config(path: Path) -> Config:
    """Paths in the file are relative to its folder, and come back absolute."""
    with path.open("rb") as file:
        text = file.read(LARGEST_FILE + 1)
    if len(text) > LARGEST_FILE:
        raise CactusError(f"{path}: is larger than {LARGEST_FILE >> 20} MB, the limit for a config")
    if DEEP_KEY.search(text):
        raise CactusError(f"{path}: has a key of more than 32 dotted parts")
    try:
        document = tomllib.loads(text.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise CactusError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        advice = "; put a path with backslashes in 'single quotes'" * bool(re.search("hex value|Unescaped", str(error)))
        raise CactusError(f"{path}: is not valid TOML: {error}{advice}") from error
    if isinstance(version := document.get("format_version"), int):
        check_format(path, version, FORMAT_VERSION)
    return _anchored(_convert(document, f"{path}: "), path.absolute().parent)


def config_of_sources(sources: Iterable[str], bundle: Path | None, max_fps: float | None) -> Config:
    """What sources on the command line stand for: cameras with no page, and events on stdout."""
    cameras = [
        {"name": f"camera{number if number > 1 else ''}", "source": source, "max_fps": max_fps}
        | ({"bundle": str(bundle)} if bundle else {})
        for number, source in enumerate(sources, start=1)
    ]
    return _anchored(_convert({"cameras": cameras, "events": "-", "page": {"enabled": False}}, ""), Path.cwd())


def names_config(argument: str) -> bool:
    return argument.lower().endswith(".toml") and "://" not in argument


def _convert(document: dict[str, Any], origin: str) -> Config:
    try:
        return msgspec.convert(document, Config)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `")
        cause = re.sub(r"Expected `str` matching regex .*", "has a form that is not allowed here", cause)
        cause = cause.replace("Object contains unknown field", "unknown key")
        cause = cause.replace("Object missing required field", "needs the key").replace(" | null`", "`")
        key = key.strip("$.`")
        if key.isidentifier():
            cause = cause.replace("Expected `array`, got `object`", f"write [[{key}]], with two pairs of brackets")
            cause = cause.replace("Expected `object`, got `array`", f"write [{key}], with one pair of brackets")
        raise CactusError(f"{origin}{key + ': ' if key else ''}{cause[0].lower()}{cause[1:]}") from None


def _anchored(config: Config, folder: Path) -> Config:
    def anchor(table: Any, *keys: str) -> Any:
        paths = {key: getattr(table, key) for key in keys if getattr(table, key) not in (None, "-")}
        try:
            return msgspec.structs.replace(table, **{key: str(folder / Path(paths[key]).expanduser()) for key in paths})
        except RuntimeError as error:
            raise CactusError(f"{' or '.join(paths)}: names the home folder of an unknown user") from error

    cameras = tuple(anchor(camera, "bundle", *["source"] * (camera.kind == "file")) for camera in config.cameras)
    mqtt = config.mqtt and anchor(config.mqtt, "ca_file", "cert_file", "key_file")
    return msgspec.structs.replace(anchor(config, "events"), cameras=cameras, mqtt=mqtt)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
