"""The daemon and `--check` on a real RTSP server."""

import signal
from pathlib import Path

import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from faults import break_stream
from rig import Daemon, StreamServer, camera, encode_as_camera, free_port, until

PASSWORD = "hunter2secret"


@pytest.fixture(scope="module")
def videos(tmp_path_factory, street_video, needs):
    needs("mediamtx"), needs("ffmpeg")
    folder = tmp_path_factory.mktemp("encoded")
    return {
        (w, h): encode_as_camera(street_video, folder / f"{w}.mp4", f"{w}x{h}") for w, h in ((320, 180), (240, 180))
    }


def test_tracking_resumes_after_a_frozen_stream_and_one_of_another_size(tmp_path, videos):
    assert len(list(break_stream(tmp_path, videos, ["camera frozen", "another size"]))) == 2


def test_a_password_appears_nowhere(tmp_path, videos, broker):
    with StreamServer(tmp_path, PASSWORD).start().ready() as server, server.publisher(videos[320, 180]).start():
        sources = {
            "good": server.url(login=f"admin:{PASSWORD}@"),
            "wrong": server.url(login=f"admin:{PASSWORD}x@"),
            "missing": server.url("none", login=f"admin:{PASSWORD}@"),
            "query": f"http://127.0.0.1:{free_port()}/video?user=admin&pwd={PASSWORD}",
        }
        login = f'username = "cactus"\npassword = "{PASSWORD}"\n'
        config = "".join(camera(source, name) for name, source in sources.items()) + broker.table + login
        with Daemon(tmp_path, f'events = "-"\n{config}').start().tracks_on(15) as daemon:
            until(lambda: len(daemon.health()["problems"]) == 3)
            seen = [daemon.get(path)[1] for path in ("/", "/healthz", "/metrics", "/view.json?camera=good")]
            for pid in (daemon.process.pid, *daemon.children()):
                seen += [Path(f"/proc/{pid}/{name}").read_bytes() for name in ("cmdline", "environ")]
            check = CliRunner().invoke(main, ["run", str(daemon.config), "--check"])
            daemon.stop(signal.SIGTERM)
    seen += [path.read_bytes() for path in (daemon.output, *daemon.state.iterdir())]
    seen += [payload for _, payload in broker.messages] + [check.output.encode()]
    assert len(seen) > 20 and not [text for text in seen if PASSWORD.encode() in text]
    assert check.exit_code == 1
    assert check.stdout.splitlines() == [
        "cameras[0].source (good): gives 320x180 frames",
        "cameras[1].source (wrong): cannot open the stream: the user name or password was refused",
        "cameras[2].source (missing): cannot open the stream: the server has no stream at that path",
        "cameras[3].source (query): cannot open the stream: the connection was refused",
        "mqtt: connected",
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", f"rtsp:/admin:{PASSWORD}@127.0.0.1/stream"],
        ["run", f"rtps://admin:{PASSWORD}@127.0.0.1/stream"],
        ["run", "site.toml", f"rtsp://admin:{PASSWORD}@127.0.0.1/stream"],
        ["track", f"rtsp://admin:{PASSWORD}@127.0.0.1/stream"],
        ["bench", f"rtsp://admin:{PASSWORD}@127.0.0.1/stream"],
        ["follow", f"rtsp://admin:{PASSWORD}@127.0.0.1/stream", "--box", "1,1,9,9"],
        ["service", f"rtsp://admin:{PASSWORD}@127.0.0.1/stream"],
        ["record", f"admin:{PASSWORD}@127.0.0.1/stream", "-o", "clips"],
    ],
)
def test_a_mistyped_url_is_not_quoted(arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code and "Error: " in result.output and PASSWORD not in result.output
