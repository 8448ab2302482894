"""The page's server, and the page in Chromium."""

import base64
import socket
import tomllib
from contextlib import ExitStack

import pytest

from cactus_edge.config import read_config
from cactus_edge.daemon.web import MOST_CONNECTIONS
from rig import GATE, Daemon, camera, until

TOKEN = "a-token-of-some-length"
NAME = '<b id="x">yard</b> & "co"'
PATHS = ("/", "/page.js", "/healthz", "/metrics", "/status.json", "/view.json?camera=lane", "/picture.jpg?camera=lane")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, street_video):
    config = camera(street_video, NAME) + camera(street_video, "lane", max_fps=2) + GATE + f"camera = '{NAME}'\n"
    with Daemon(tmp_path_factory.mktemp("web"), config).start() as started:
        yield started.tracks_on().tracks_on(1, index=1)


def test_loopback_refuses_foreign_hosts(daemon):
    for path in PATHS:
        assert daemon.get(path, Host=f"localhost:{daemon.port}")[0] == daemon.get(path, Host="[::1]")[0] == 200
        assert daemon.get(path, Host="camera.example")[0] == daemon.get(path, Host="127.0.0.1.example:80")[0] == 403


def test_only_the_pages_own_files_are_served(daemon):
    assert {daemon.get(path)[0] for path in ("/../web.py", "/page/", "/picture.jpg", "/picture.jpg?camera=x")} == {404}


def test_viewers_who_stall_hold_up_nobody(daemon):
    with ExitStack() as stack:
        for number in range(MOST_CONNECTIONS + 8):
            viewer = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            viewer.sendall(b"GET /picture.jpg?camera=lane HTTP/1.1\r\nHost: localhost\r\n" + b"\r\n" * (number % 2))
        assert daemon.tracks_on().get("/healthz")[0] == 200
    assert "Traceback" not in daemon.output.read_text()


def visit(browser, url):
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(120_000)
    page.goto(url)
    until(lambda: page.locator("#picture").evaluate("picture => picture.naturalWidth") == 640)
    return page


def test_a_token_guards_every_path(tmp_path, street_video, browser):
    with Daemon(tmp_path, camera(street_video, "lane"), page=f'token = "{TOKEN}"').start().ready() as daemon:
        visit(browser, f"http://anyone:{TOKEN}@127.0.0.1:{daemon.port}/").close()
        basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
        for path in PATHS:
            for given, code in (
                (f"Bearer {TOKEN}", 200),
                (f"Basic {basic}", 200),
                ("Bearer no", 401),
                ("Basic é", 401),
            ):
                assert daemon.get(path, Authorization=given)[0] == code
            assert daemon.get(path)[0] == 401


def test_the_page_is_live_and_names_stay_text(daemon, browser):
    page = visit(browser, f"http://127.0.0.1:{daemon.port}/")
    first = page.get_attribute("#picture", "src")
    until(lambda: page.get_attribute("#picture", "src") != first)
    assert page.inner_text("#health") == "ok" and "gate left" in page.inner_text("#counts")
    assert page.locator("#camera option").all_inner_texts() == [NAME, "lane"] and not page.locator("#x").count()
    page.select_option("#camera", "lane")
    until(lambda: "gate" not in page.inner_text("#counts"))
    page.close()


def test_clicks_give_toml_that_the_config_accepts_and_change_nothing(daemon, browser, tmp_path):
    page, methods, before = visit(browser, f"http://127.0.0.1:{daemon.port}/"), set(), daemon.config.read_text()
    page.on("request", lambda request: methods.add(request.method))
    box = page.locator("#overlay").bounding_box()
    drawn = {
        "line": [(0.25, 0.3), (0.3, 0.9)],
        "zone": [(0.6, 0.75), (0.9, 0.75), (0.9, 0.95), (0.6, 0.95)],
        "mask": [(0.5, 0.05), (0.75, 0.05), (0.6, 0.3)],
        "ground": [(0.1, 0.4), (0.9, 0.4), (0.95, 0.7), (0.05, 0.7)],
    }
    for tool, points in drawn.items():
        page.click(f"[data-tool={tool}]")
        page.mouse.click(box["x"] + 50, box["y"] + 50)
        page.click("#undo")
        for x, y in points:
            page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if tool in ("zone", "mask"):
            page.click("#done")
    with pytest.raises(tomllib.TOMLDecodeError):  # until the positions are typed in
        tomllib.loads(page.input_value("#toml"))
    for field, value in zip(page.locator("input[type=number]").all(), (0, 0, 24, 0, 24, 9.5, 0, 9.5), strict=True):
        field.fill(str(value))
    page.get_by_label("Name of the line").fill('the "kerb"')
    page.screenshot(path=tmp_path / "page.png")
    (tmp_path / "site.toml").write_text(before + page.input_value("#toml"))
    layout = read_config(tmp_path / "site.toml").layout(NAME)
    for shape, points in zip(
        (layout.lines[1], *layout.zones, *layout.masks, layout.ground), drawn.values(), strict=True
    ):
        assert sum(shape.points, ()) == pytest.approx(sum(points, ()), abs=0.003)
    assert layout.lines[1].name == 'the "kerb"' and layout.ground.positions[2] == (24, 9.5)
    assert methods == {"GET"} and daemon.config.read_text() == before and list(daemon.camera()["lines"]) == ["gate"]
    page.close()
