"""The counter on tracks that are written by hand."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from cactus_edge.counting.counter import LONGEST_HOLD, Counter
from cactus_edge.counting.ground import GroundPlane
from cactus_edge.counting.layout import Ground, Layout, Line, Mask, Zone
from cactus_edge.media.frames import Frame
from cactus_edge.tracks import Tracks

IMAGE = np.zeros((200, 400), np.uint8)
GATE = Line("gate", ((0.5, 0), (0.5, 1)))
MIDDLE = (0.25, 0.25), (0.75, 0.25), (0.75, 0.75), (0.25, 0.75)


class Stage:
    """One object of 20x40 pixels, at ten frames a second."""

    def __init__(self, *lines, **layout):
        self.tracker = SimpleNamespace(labels=("person", "cyclist"), live_ids={1}, relit=0)
        self.events, self._numbers = [], itertools.count(1)
        self.counter = Counter("yard", Layout(lines, **layout), self.tracker, self.events.append)

    def step(self, x=None, y=100, kind=0, seen=True, image=IMAGE):
        number, rows = next(self._numbers), slice(int(x is not None))
        columns = [[(x or 0) - 10, y - 40, (x or 0) + 10, y]], [1], [kind], [0.9], [[0] * 5], [[0] * 2], [seen]
        tracks = Tracks(*(np.array(column)[rows] for column in columns))
        return self.counter.observe(Frame(number, number / 10, image), tracks)

    def walk(self, xs, ys=None, **keywords):
        for x, y in zip(xs, itertools.repeat(100) if ys is None else ys, strict=False):
            self.step(x, y, **keywords)
        return self

    def told(self, kind):
        return [event for event in self.events if event.type == kind]

    def directions(self):
        self.counter.finish("stopped")
        return [event.direction for event in self.told("crossing")]


def test_a_crossing_has_its_own_frame_and_the_tracks_final_class():
    stage = Stage(GATE).walk(range(155, 230, 10)).walk([235, 245], kind=1)
    stage.step()
    assert [event.type for event in stage.events] == ["new"]  # hidden, not gone
    stage.tracker.live_ids.clear()
    stage.step()
    _, crossing, end = stage.events
    assert (crossing.line, crossing.direction, crossing.frame, crossing.seconds) == ("gate", "right", 6, 0.55)
    assert (crossing.label, end.label, end.reason, end.box) == ("cyclist", "cyclist", "gone", (235, 60, 20, 40))


@pytest.mark.parametrize("order", [1, -1])
def test_directions_are_those_of_the_screen_whichever_end_comes_first(order):
    there_and_back = [*range(50, 350, 10), *range(350, 50, -10)]
    upright = Line("gate", ((0.4, 0), (0.6, 1))[::order], {"left": "out"})
    assert Stage(upright).walk(there_and_back).directions() == ["right", "out"]
    level = Line("gate", ((0, 0.6), (1, 0.4))[::order])
    assert Stage(level).walk([200] * 60, np.divide(there_and_back, 2)).directions() == ["down", "up"]


@pytest.mark.parametrize(("leaves_to", "expected"), [(300, ["right"]), (100, [])])
def test_jitter_on_the_line_counts_only_as_the_passage_that_it_is(leaves_to, expected):
    jitter = 200 + np.random.default_rng(0).uniform(-4, 4, 600)
    assert Stage(GATE).walk([100, 150, *jitter, leaves_to]).directions() == expected


def test_a_restart_at_any_moment_counts_nothing_twice():
    path = [*range(150, 200, 3), *(200 + np.random.default_rng(0).uniform(-4, 4, 20)), *range(200, 250, 3)]
    counts = [
        len(Stage(GATE).walk(path[:cut]).directions() + Stage(GATE).walk(path[cut:]).directions())
        for cut in range(len(path))
    ]
    assert max(counts) == counts[5] == counts[-5] == 1


def test_going_round_a_lines_end_and_coasting_over_it_do_not_count():
    short = Line("gate", ((0.5, 0.1), (0.5, 0.4)))
    assert Stage(short).walk([150, 250, 250, 150], [150, 150, 60, 60]).directions() == ["left"]
    assert Stage(GATE).walk([150, 180]).walk([210, 240], seen=False).directions() == []


def test_a_car_that_parks_beyond_the_line_is_counted_without_leaving():
    stage = Stage(GATE).walk([150, 250, 251])
    assert stage.counter.unsettled() == pytest.approx(0.15)
    stage.walk([251] * round(10 * LONGEST_HOLD))
    assert [event.type for event in stage.events] == ["new", "update", "crossing"]
    assert stage.counter.unsettled() == np.inf and stage.directions() == ["right"]


def test_a_zone_gives_occupancy_and_one_dwell_time_despite_jitter_at_its_edge():
    stage = Stage(zones=(Zone("porch", MIDDLE),)).walk([50, 101, 50]).walk([102] * 10 + [98, 102] * 10)
    assert stage.counter.occupancy() == {("yard", "person"): 1, ("porch", "person"): 1}
    stage.walk([95, 80])
    [enter], [leave] = stage.told("enter"), stage.told("leave")
    assert (enter.frame, leave.frame, leave.dwell, leave.resumed) == (4, 33, 2.9, False)
    assert stage.counter.occupancy() == {("yard", "person"): 1}


def test_a_visit_that_was_under_way_at_the_start_is_marked():
    stage = Stage(zones=(Zone("porch", MIDDLE),)).walk([200] * 10)
    stage.counter.finish("stopped")
    assert [(event.resumed, event.reason) for event in stage.told("enter") + stage.told("leave")] == [
        (True, None),
        (True, "stopped"),
    ]


def test_what_happens_under_a_mask_is_ignored():
    stage = Stage(GATE, masks=(Mask(MIDDLE),))
    assert len(stage.step(150)) == 0 and stage.events == []
    assert len(stage.step(50)) == 1
    assert stage.walk([150, 250]).counter.occupancy() == {}
    assert stage.walk([350]).directions() == [] and len(stage.told("new")) == 1


def test_a_new_size_ends_the_tracks_and_a_change_of_light_is_told():
    stage = Stage(GATE).walk([150, 160])
    stage.tracker.relit = 1
    stage.walk([320, 330], image=np.zeros((200, 500), np.uint8))
    assert [(event.type, event.reason) for event in stage.events] == [
        *[("new", None), ("end", "resized"), ("relit", None), ("new", None)]
    ]
    assert stage.directions() == []


@pytest.mark.parametrize(("unit", "speed", "name"), [("m", 18, "km/h"), ("ft", 3.41, "mph"), ("mm", 5, "mm/s")])
def test_a_known_length_gives_a_speed_that_bad_boxes_do_not_move(unit, speed, name):
    path = np.arange(52.0, 350, 5)
    path[[25, 33]] += -20, 30
    stage = Stage(GATE, ground=Ground(((0, 0), (0.2, 0.3)), length=10, unit=unit)).walk(path)
    stage.directions()
    [crossing] = stage.told("crossing")
    assert (crossing.speed, crossing.speed_unit, crossing.position) == (speed, name, (20, 10))


@pytest.mark.parametrize("origin", [(0, 0), (530_000.25, 6_180_000.5)])
def test_four_points_undo_a_pinhole_camera(origin):
    def seen_at(x, y):
        return 200 + 300 * x / y, 20 + 1500 / y

    corners = (-4, 10), (4, 10), (6, 30), (-6, 30)
    points = tuple(tuple(np.divide(seen_at(*corner), (400, 200))) for corner in corners)
    plane = GroundPlane(Ground(points, tuple(tuple(np.add(corner, origin)) for corner in corners)), (400, 200))
    assert plane.position(seen_at(1.5, 45)) == pytest.approx(np.add((1.5, 45), origin), abs=0.01)
    assert plane.speed([(t, *seen_at(3 * t, 12 + 4 * t)) for t in np.arange(0, 2, 0.1)]) == pytest.approx(18, abs=0.02)
    assert plane.position((200, 10)) is None and plane.speed([(0, 1, 99), (1, 2, 99)]) is None
