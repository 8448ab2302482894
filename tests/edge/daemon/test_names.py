"""Names that would mean something in HTML, CSV, SQL, a topic or a path, from a bundle and a config to every output."""

import csv
import io
import json
import signal
import zipfile

from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from cactus_edge.archive import MANIFEST
from cactus_edge.bundle import BUILT_IN
from cactus_edge.cli import main
from cactus_edge.daemon.topics import level
from cactus_export.bundle import write_zip
from rig import Daemon, camera, until

ODD = "/../<i>\"\\%s{0}',#+);DROP TABLE events;--"
CAMERA, LINE, ZONE, WAY = (f"{start}{ODD}" for start in "=+-@")
CLASS = f"=class{ODD}\r\n\0\uffff"


def test_names_come_out_as_they_went_in(tmp_path, street_video, broker, browser):
    with zipfile.ZipFile(BUILT_IN) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[MANIFEST] = json.dumps(json.loads(members[MANIFEST]) | {"labels": [CLASS]}).encode()
    write_zip(tmp_path / "odd.cactus", members)
    config = camera(street_video, CAMERA, bundle="odd.cactus") + broker.table
    config += f"[[lines]]\nname = {json.dumps(LINE)}\npoints = [[0.5, 0], [0.5, 1]]\n"
    config += f"directions.left = {json.dumps(WAY)}\n"
    config += f"[[zones]]\nname = {json.dumps(ZONE)}\npoints = [[0, 0], [1, 0], [1, 1], [0, 1]]\n"
    config += "[log]\nflush_seconds = 0\n[snapshots]\nenabled = true\n"
    with Daemon(tmp_path, config).start().tracks_on() as daemon:
        until(lambda: any(event.get("direction") == WAY for event in broker.events()))
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{daemon.port}/")
        until(lambda: all(name in page.text_content("#counts") for name in (f"{LINE} {WAY}", ZONE, CLASS)))
        assert not page.locator("i").count()
        page.close()
        families = text_string_to_metric_families(daemon.get("/metrics")[1].decode())
        labels = {value for family in families for sample in family.samples for value in sample.labels.values()}
        assert labels >= {CAMERA, LINE, ZONE, WAY, CLASS}
        assert daemon.stop(signal.SIGTERM) == 0

    for names in ((CAMERA, CLASS), (ZONE, CLASS), (LINE, WAY, CLASS)):
        topic = "/".join(["site", *map(level, names)])
        assert topic in broker.latest() and topic.count("/") == len(names)
    assert list((daemon.state / "snapshots").glob("*.jpg"))
    assert not [path for path in tmp_path.rglob("*") if "DROP" in path.name]

    def rows(*options):
        filters = [f"--camera={CAMERA}", f"--line={LINE}", f"--direction={WAY}", *options]
        result = CliRunner().invoke(main, ["events", "--state-dir", str(daemon.state), *filters])
        return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode(), newline="")))

    for found in (rows(), rows("--every=1d")):
        cells = {tuple(row[key] for key in ("camera", "line", "direction", "class")) for row in found}
        assert cells == {tuple(f"'{name}" for name in (CAMERA, LINE, WAY, CLASS))}
