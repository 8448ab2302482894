import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.bundle import BUILT_IN, read_bundle
from cactus_edge.cli import main
from cactus_edge.errors import CactusError
from cactus_edge.media.sources import open_source
from cactus_export.weights import load_weights
from cactus_sim.scenes import street, write_clip
from cactus_training import built_in, recipe, train
from cactus_training.clips import load_clip
from cactus_training.footage import Reel, Still
from cactus_training.gaze.examples import clip_patches
from cactus_training.scores.bundles import track_clip
from cactus_training.sizing import choose_sizing
from cactus_training.slfn import fit_ensemble
from cactus_training.states import States
from cactus_training.takes import plan_approaches, plan_takes


def cactus(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def test_the_main_job_on_real_footage(pets, pets_bundle, tmp_path):
    """The short form of benchmarks/accuracy.py."""
    assert cactus("track", pets / "video.mp4", "--bundle", pets_bundle, "-o", tmp_path / "tracks.txt").exit_code == 0
    scores = json.loads(cactus("eval", pets, tmp_path / "tracks.txt", "--frames", "401-795", "--json").stdout)
    assert scores["MOTA"] >= 0.78 and scores["NMOTDA"] >= 0.9
    assert pets_bundle.stat().st_size <= 1_000_000
    assert '"person"' in cactus("bundle", "show", pets_bundle).stdout


def test_export_makes_the_same_bundle_again(pets_bundle, tmp_path):
    assert cactus("export", train.weights_path(pets_bundle), "-o", tmp_path / "again.cactus").exit_code == 0
    assert (tmp_path / "again.cactus").read_bytes() == pets_bundle.read_bytes()


def test_the_filters_are_unlike_each_other_and_see_no_constant(pets_bundle):
    filters = load_weights(train.weights_path(pets_bundle)).filters.reshape(8, -1)
    assert (filters @ filters.T - np.eye(8)).max() < 0.9
    assert not read_bundle(pets_bundle).model.filters.sum((1, 2)).any()


def test_the_demo_knows_each_class(demo_folder):
    classes = json.loads((demo_folder / "scores.json").read_text())["classes"]
    assert set(classes) == {"car", "person", "cyclist"}
    assert min(row["NMOTDA"] for row in classes.values()) >= 0.8
    assert (demo_folder / "annotated.mp4").stat().st_size > 100_000


def test_the_demo_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "tracks.csv").write_text("mine")
    result = cactus("demo", "-o", tmp_path)
    assert result.exit_code == 1 and "not a demo's" in result.stderr


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(street(1, 2), tmp_path_factory.mktemp("street"))


def test_a_seed_gives_one_bundle_on_any_number_of_cores(clip, tmp_path, monkeypatch):
    slight = recipe.Effort(frames=100, examples=2000, steps=200)
    monkeypatch.setattr(train, "Effort", lambda: slight)
    bundles = []
    for seed, cores in ((0, 1), (0, 4), (1, 4)):
        monkeypatch.setattr(recipe.os, "cpu_count", lambda cores=cores: cores)
        train.train_bundle([load_clip(clip)], tmp_path / "out.cactus", seed=seed)
        bundles.append((tmp_path / "out.cactus").read_bytes())
    assert bundles[0] == bundles[1] != bundles[2]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("gt.txt", "1,1,10,10,20,20,1,1,1\n2,1,10,ten,20,20,1,1,1\n", "line 2"),
        ("gt.txt", "1,1,2000,900,20,20,1,1,1\n", "made for another size"),
        ("gt.txt", "1,1,0.1,0.1,0.2,0.2,1,1,1\n", "not fractions"),
        ("gt.txt", "1,1,10,10,20,20,1,1,1\n900,1,10,10,20,20,1,1,1\n", "ends at frame 30"),
        ("labelled.txt", "100", "no labelled box"),
        ("video.mp4", "", "is empty"),
        ("video.mp4", "not a video", "cannot be decoded"),
    ],
)
def test_a_bad_clip_gets_one_line_and_no_output(file, content, cause, clip, tmp_path):
    shutil.copytree(clip, tmp_path / "clip")
    (tmp_path / "clip" / file).write_text(content)
    result = cactus("train", tmp_path / "clip", "-o", tmp_path / "out.cactus")
    assert result.exit_code == 1 and cause in result.stderr and len(result.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["clip"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["-o", "."], "it is a folder"), (["-o", "a.cactus", "--frames", "29-"], "at least 10 frames")],
)
def test_a_careless_option_gets_one_line(options, cause, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cactus("train", clip, *options)
    assert result.exit_code == 1 and cause in result.stderr and not any(tmp_path.iterdir())


@pytest.mark.parametrize(("length", "period"), [(1, 40_000), (2, 40_000), (40, 60_000_000)])
def test_no_take_is_empty_of_a_short_reel_or_a_time_lapse(length, period):
    reels, rng = [Reel([Still(None, 0, (), (), ())] * length, period)], np.random.default_rng(0)
    assert all(take.frames for plan in (plan_takes, plan_approaches) for take in plan(reels, 500, rng))


def test_a_tracker_that_followed_nothing_ends_the_training():
    with pytest.raises(CactusError, match="follow nothing"):
        fit_ensemble(States(np.empty((0, 4)), np.empty((0, 4)), np.empty(0, int)), 1, np.random.default_rng(0))


def test_the_scale_follows_the_objects():
    def canvas(side):
        return choose_sizing(np.full((50, 2), side), np.full(50, 1920 * 1080)).canvas_pixels

    assert [canvas(side) for side in (8, 80, 160)] == [960 * 540, 480 * 270, 240 * 135]


def test_the_built_in_bundle_can_be_trained_again(clip, tmp_path, monkeypatch):
    """The short form of `make built-in`."""
    slight = {"SCENES": 3, "DUSKS": 1, "DISHES": 1, "EFFORT": recipe.Effort(frames=200, examples=2000, steps=200)}
    outputs = {"BUILT_IN": tmp_path / "out.cactus", "BUILT_IN_WEIGHTS": tmp_path / "out.npz"}
    for name, value in (slight | outputs | {"ProcessPoolExecutor": ThreadPoolExecutor}).items():
        monkeypatch.setattr(built_in, name, value)
    built_in.main([str(clip)], standalone_mode=False)
    manifest, shipped = (read_bundle(path).manifest for path in (tmp_path / "out.cactus", BUILT_IN))
    assert (manifest.labels, manifest.parameters, manifest.sizing) == (
        shipped.labels,
        shipped.parameters,
        shipped.sizing,
    )


def test_a_new_bundle_takes_away_the_old_report(street_bundle, tmp_path):
    (tmp_path / "site.report.html").touch()
    train.save(load_weights(train.weights_path(street_bundle)), tmp_path / "site.cactus")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["site.cactus", "site.weights.npz"]


def test_no_file_of_a_clip_can_be_named_as_the_bundle(clip, tmp_path):
    shutil.copytree(clip, tmp_path / "clip")
    (image := tmp_path / "clip/images/1.jpg").parent.mkdir()
    image.write_text("mine")
    for command in ("train", "train-gaze"):
        result = cactus(command, tmp_path / "clip", "-o", image)
        assert result.exit_code == 1 and "must end in .cactus" in result.stderr
    assert image.read_text() == "mine"


@pytest.fixture
def stills(clip, tmp_path):
    """The clip as a folder of images, which have no frame rate."""
    shutil.copytree(clip, folder := tmp_path / "stills", ignore=shutil.ignore_patterns("*.mp4"))
    (folder / "images").mkdir()
    with open_source(clip / "video.mp4") as source:
        for frame in source:
            cv2.imwrite(str(folder / f"images/{frame.number}.jpg"), frame.image)
    return folder


def test_footage_may_break_off_just_after_its_labelled_frames(stills):
    (stills / "labelled.txt").write_text("1-26")
    (stills / "images/27.jpg").write_text("cut")
    (reel,), _, _ = train.read_footage([load_clip(stills)], None)
    assert [still.number for still in reel.stills] == list(range(1, 27))


def test_a_warning_is_given_once(stills, tmp_path):
    result = cactus("train", stills, stills, "--frames", "1-3", "-o", tmp_path / "out.cactus")
    assert result.stderr.count("has no frame rate") == 1


def test_a_video_that_has_lost_frames_is_not_scored_or_learned_from(clip, street_bundle):
    whole = load_clip(clip)
    longer = replace(whole, truth=replace(whole.truth, frame=whole.truth.frame + 5))
    for work in (
        lambda: track_clip(longer, [read_bundle(street_bundle)]),
        lambda: clip_patches([longer], "person", None, 0),
        lambda: train.read_footage([longer], None),
    ):
        with pytest.raises(CactusError, match="labels for frame 35, but its video ends at frame 30"):
            work()
