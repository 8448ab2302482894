"""The commands, links and configs in the README, docs/ and every --help."""

import importlib.util
import re
import shlex
import shutil
import tomllib
import zipfile
from collections import defaultdict
from itertools import pairwise, takewhile
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_edge.config import read_config
from cactus_edge.install.store import BundleStore
from cactus_edge.media.sources import open_source
from cactus_edge.media.video import VideoWriter
from cactus_sim.scenes import street, write_clip

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests/released"
PAGES = {path: path.read_text("utf-8") for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WRITES = ("-o", "--video", "--record", "--events")
SHORT, LONG = 6, 404
"""Frames. The long stand-in is for commands that name a late frame."""

STOPS = {
    r"train .*--teacher": "cactus_training.teacher.teaching.teach",
    r"train .*--preset paper": "cactus_training.train.train_paper_bundle",
    r"train ": "cactus_training.train.train_bundle",
    r"train-gaze": "cactus_training.gaze.classifiers.train_gaze_bundle",
    r"demo": "cactus_training.demo.run_demo",
    r"verify .*--device": "cactus_sim.verify.verify",
    r"run (?!.*--check)": "cactus_edge.daemon.daemon.Daemon",
    r"record": "cactus_edge.capture.clips.record_clips",
    r"deploy": "cactus_export.deploy.subprocess.run",
}
"""Commands that would take minutes, never end, or need another host. Each checks its options and its inputs, and is
stopped at this call. Other tests run what follows it. Every other command runs to its end."""


def commands_under(group, path=()):
    yield path, group
    for name in group.list_commands(None) if isinstance(group, click.Group) else ():
        yield from commands_under(group.get_command(None, name), (*path, name))


COMMANDS = dict(commands_under(main))


def typed_in(text):
    """The arguments on each line that starts with cactus, up to a comment or a pipe."""
    lines = re.findall(r"^\s*(?:\S+[/\\])?cactus (.*)", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.join(takewhile(lambda word: word not in "|>", shlex.split(line, comments=True))) for line in lines]


def gather():
    """Whole commands, and mentions such as `cactus track --video`, which name no file."""
    whole, mentions = {line for command in COMMANDS.values() for line in typed_in(command.help)}, set()
    for text in PAGES.values():
        whole.update(line for _, block in FENCE.findall(text) for line in typed_in(block))
        for span in re.findall(r"`([^`]+)`", FENCE.sub("", text)):
            if span.startswith("cactus "):
                (whole if re.search(r"[a-z]\.[a-z]", span) else mentions).add(" ".join(span.split()[1:]))
    return sorted(whole), sorted(mentions)


WHOLE, MENTIONS = gather()


def command_of(words):
    path = max((path for path in COMMANDS if tuple(words[: len(path)]) == path), key=len)
    return COMMANDS[path], words[len(path) :]


def cactus(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """For each length, a clip of a generated street that repeats, and a file of each kind that goes with it."""
    folder = tmp_path_factory.mktemp("stand-ins")
    drawn = write_clip(street(5, 3), folder / "drawn")
    with open_source(drawn / "video.mp4") as source:
        images = [frame.image for frame in source]
    rows = [line.split(",") for line in (drawn / "gt.txt").read_text().splitlines()]
    for length in (SHORT, len(images), LONG):
        shutil.copytree(drawn, clip := folder / str(length) / "clip")
        with VideoWriter(clip / "video.mp4", source.fps, source.size) as video:
            for at in range(length):
                video.write(images[at % len(images)])
        boxes = [(at + 1, row) for at in range(length) for row in rows if int(row[0]) == at % len(images) + 1]
        (clip / "gt.txt").write_text("".join(",".join([str(number), *row[1:]]) + "\n" for number, row in boxes))
        (clip.parent / "a.txt").write_text("".join(f"{n},{','.join(row[1:6])},1,-1,-1,-1\n" for n, row in boxes))
        tag = '<track id="{}" label="car"><box frame="0" xtl="{}" ytl="{}" xbr="630" ybr="350" outside="0"/></track>'
        (clip.parent / "a.xml").write_text(f"<annotations>{tag.format(0, 500, 300)}</annotations>")
        with zipfile.ZipFile(clip.parent / "a.zip", "w") as archive:
            archive.write(clip / "gt.txt", "gt/gt.txt")
        bundle = RELEASED / "street-1.cactus"
        record = ["--record", clip.parent / "a.rec"] * (length == SHORT)
        cactus("track", clip / "video.mp4", "--bundle", bundle, "-o", clip.parent / "a.csv", *record)
    return {"short": folder / str(SHORT), "usual": folder / str(len(images)), "long": folder / str(LONG)}


def provide(name, made, following):
    """Put a stand-in of the right kind where a command expects a file."""
    path, suffix = Path(name), Path(name).suffix
    if path.name in ("video.mp4", "gt.txt") or not suffix:
        shutil.copytree(made / "clip", path.parent if suffix else path, dirs_exist_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.name == "mnist.npz":
        images, digits = np.zeros((20, 28, 28), np.uint8), np.arange(20) % 10
        np.savez(path, x_train=images, y_train=digits, x_test=images, y_test=digits)
    elif suffix == ".toml":
        shutil.copy(made / "clip/video.mp4", "camera.mp4")
        path.write_text(
            "[[cameras]]\nname = 'yard'\nsource = 'camera.mp4'\n[[lines]]\nname = 'gate'\npoints = [[0.5, 0], [0.5, 1]]"
        )
    elif suffix == ".cactus":
        shutil.copy(RELEASED / ("gaze-1.cactus" if following else "street-1.cactus"), path)
        shutil.copy(RELEASED / "street-1.weights.npz", path.with_suffix(".weights.npz"))
    elif suffix == ".onnx":
        path.touch()
    else:
        others = {".mp4": "clip/video.mp4", ".npz": RELEASED / "street-1.weights.npz"}
        shutil.copy(made / (others | {".sqlite": RELEASED / "events-1.sqlite"}).get(suffix, f"a{suffix}"), path)


class Reached(BaseException):
    pass


def reach(*arguments, **keywords):
    raise Reached


@pytest.mark.parametrize("line", WHOLE)
def test_a_command_runs(line, stand_ins, tmp_path, monkeypatch, needs):
    words = shlex.split(line)
    command, arguments = command_of(words)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CACTUS_STATE_DIR", "state")
    monkeypatch.setenv("SUDO_USER", "nobody")
    BundleStore(Path("state")).install((RELEASED / "street-1.cactus").read_bytes(), None)
    shutil.copy(RELEASED / "events-1.sqlite", "state/events.sqlite")
    if command.name == "deploy":
        needs("ssh")
    late, busy = "--frames 4" in line, command.name in ("follow", "harvest", "train-gaze")
    made = stand_ins["long" if late else "usual" if busy else "short"]
    outputs = [word for option, word in pairwise(words) if option in WRITES and word != "-"]
    for output in outputs:
        Path(output).parent.mkdir(parents=True, exist_ok=True)
    takes_no_file = {name for each in command.params if not isinstance(each.type, click.Path) for name in each.opts} - {
        name for each in command.params if getattr(each, "is_flag", False) for name in each.opts
    }
    for option, word in pairwise(["", *arguments]):
        if option not in {*WRITES, *takes_no_file} and re.fullmatch(r"\w[\w./-]*", word) and word != "built-in":
            provide(word, made, command.name == "follow")

    if stop := next((call for pattern, call in STOPS.items() if re.match(pattern, line)), None):
        monkeypatch.setattr(stop, reach)
        with pytest.raises(Reached):
            cactus(*words)
    else:
        cactus(*words)
        assert all(Path(output).exists() for output in outputs)


PROGRAMS = {
    path.name: [block for kind, block in FENCE.findall(text) if kind == "python"]
    + re.findall(r'^python -c "(.*)"$', text, re.MULTILINE)
    for path, text in PAGES.items()
}


@pytest.mark.parametrize("page", [page for page, blocks in PROGRAMS.items() if blocks])
def test_the_python_on_a_page_runs(page, stand_ins, tmp_path, monkeypatch, cannot):
    """In order, with `frames` and a `frame` given. Generated streets are cut to a second."""
    if "supervision" in "".join(PROGRAMS[page]) and not importlib.util.find_spec("supervision"):
        cannot("needs supervision, from the dev extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cactus_sim.scenes.street", lambda seed, seconds: street(seed, 1))
    for name in re.findall(r'"([\w/]+\.(?:mp4|cactus)|clips/\w+)"', "".join(PROGRAMS[page])):
        provide(name, stand_ins["short"], False)
    with open_source(stand_ins["short"] / "clip/video.mp4") as source:
        names = {"frames": [frame.image for frame in source]}
    for block in PROGRAMS[page]:
        names["frame"] = names["frames"][-1]
        exec(block, names)


def test_each_make_target_that_is_named_exists():
    named = {name for text in PAGES.values() for name in re.findall(r"(?:^|`)make ([a-z-]+)", text, re.MULTILINE)}
    assert {"demo", "test"} < named <= set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))


@pytest.mark.parametrize("line", MENTIONS)
def test_a_mention_names_a_real_command_and_its_options(line):
    command, rest = command_of(line.split())
    known = {name for each in command.get_params(click.Context(command)) for name in each.opts + each.secondary_opts}
    assert {word for word in rest if re.match(r"--?\w", word)} <= known
    assert not isinstance(command, click.Group) or all(word.startswith("-") for word in rest)


def test_each_help_has_an_example_of_its_command_and_explains_each_option():
    for path, command in COMMANDS.items():
        assert any(tuple(line.split()[: len(path)]) == path for line in typed_in(command.help)), path
        assert all(each.help for each in command.params if isinstance(each, click.Option)), path
    assert len(COMMANDS) > 15 and len(WHOLE) > 2 * len(COMMANDS)


def test_an_option_is_spelled_and_read_alike_in_every_command():
    forms = defaultdict(set)
    for command in COMMANDS.values():
        for option in (each for each in command.params if isinstance(each, click.Option)):
            kind = "text" if isinstance(option.type, click.Path) else option.type.name
            forms[max(option.opts, key=len).replace("-", "").replace("_", "")].add((*option.opts, kind))
    assert {name: found for name, found in forms.items() if len(found) > 1} == {}


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


def test_links_resolve_and_the_readme_lists_every_page():
    broken = []
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", text)):
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or anchor not in anchors(PAGES.get(target, "")):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in PAGES[ROOT / "README.md"]] == []


def test_each_config_is_accepted(tmp_path):
    blocks = [block for text in PAGES.values() for kind, block in FENCE.findall(text) if kind == "toml"]
    for block in blocks:
        (tmp_path / "site.toml").write_text(block, "utf-8")
        assert all(getattr(read_config(tmp_path / "site.toml"), key) for key in tomllib.loads(block))
    assert blocks
