"""Checks each of the gaze tracker's kernels against the float reference, from the same state.

Each bound is worked out from the number formats in `cactus_edge.gaze.kernels.layout`, beside its check.
"""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cactus_edge.gaze.attention import NO_CHANGE, NO_OPINIONS, Attention, flat_pixels
from cactus_edge.gaze.background import Background
from cactus_edge.gaze.classifier import LEAST_AGREEMENT, Classifier, gazed_patches, region_properties
from cactus_edge.gaze.kernels import layout, regions, steps
from cactus_edge.gaze.kernels.layout import REACH, SEEN, WINDOW, Array, Record
from cactus_edge.gaze.kernels.motion import WIDEST
from cactus_edge.gaze.settings import PRESETS, Settings
from cactus_sim.gaze import reference

Q2, Q8, Q10, Q12 = 2.0**-2, 2.0**-8, 2.0**-10, 2.0**-12
"""One step of each format."""
PERIOD = 40_000
STEPS = 256, 200, 512
"""Q8 frames from each frame to the next, in turn, so that uneven gaps are checked too."""
BOXES = (0.42, 0.4, 0.16, 0.3), (-0.02, -0.02, 0.1, 0.1), (0.88, 0.9, 0.14, 0.12), (0.2, 0.55, 0.04, 0.05)
"""Shares of the frame: a large box, two over its corners, and a small one."""


@dataclass(frozen=True)
class Finding:
    """The worst that one stage did, beside its bound. For a decision, the share that disagreed."""

    stage: str
    error: float
    bound: float
    frame: int = 0
    target: int = 0

    @property
    def passed(self) -> bool:
        return self.error <= self.bound


def check_gaze(images: Iterable[Array], classifier: Classifier | None = None, preset: str = "edge") -> list[Finding]:
    """Follow a few fixed boxes through frames of one size, and check every stage in every frame."""
    checker = _Checker(PRESETS[preset], classifier)
    for number, image in enumerate(images, start=1):
        checker.check_frame(number, np.ascontiguousarray(image))
    findings = list(checker.worst.values())
    shares = {stage: float(np.mean(agreed)) for stage, agreed in checker.decisions.items()}
    if classifier:
        shares["AdaBoost's graph"] = min(classifier.agreement())
    return findings + [Finding(stage, 1 - share, 1 - LEAST_AGREEMENT) for stage, share in shares.items()]


def _samples(flat: Array) -> Array:
    return flat.reshape(layout.SAMPLES, -1).astype(float)


def _kalman(target: Record) -> tuple[Array, Array]:
    state = [[target["x"], target["y"]], [target["pace_x"], target["pace_y"]]]
    covariance = [[target["spread"], target["coupling"]], [target["coupling"], target["pace_spread"]]]
    return np.array(state) * Q8, np.array(covariance) * Q12


class _Checker:
    def __init__(self, settings: Settings, classifier: Classifier | None) -> None:
        self.attention, self.classifier = Attention(settings, classifier.opinions if classifier else None), classifier
        rounded = {
            name: np.rint(np.array(value) / Q12) * Q12
            for name, value in dataclasses.asdict(settings).items()
            if isinstance(value, float) or name == "lanes"
        }
        self.settings = dataclasses.replace(settings, **rounded)
        self.worst: dict[str, Finding] = {}
        self.decisions: dict[str, list[bool]] = {}
        self.frame = self.target = 0

    def compare(self, stage: str, ours: Array | float, theirs: Array | float, bound: Array | float) -> None:
        errors, bounds = (np.ravel(each) for each in np.broadcast_arrays(np.abs(np.subtract(ours, theirs)), bound))
        errors = np.nan_to_num(errors, nan=np.inf)
        worst, known = (errors / bounds).argmax(), self.worst.get(stage)
        if not known or errors[worst] / bounds[worst] > known.error / known.bound:
            self.worst[stage] = Finding(stage, float(errors[worst]), float(bounds[worst]), self.frame, self.target)

    def check_frame(self, number: int, image: Array) -> None:
        """Take the real step, and then each stage of it again on a copy of the state before."""
        attention, step, self.frame = self.attention, STEPS[number % len(STEPS)], number
        targets, size = attention.targets.copy(), np.tile(image.shape[1::-1], 2)
        boxes = [(index, np.maximum(size * box, [-99, -99, 1, 1]).tolist()) for index, box in enumerate(BOXES, 1)]
        attention.step(image, PERIOD * step // 256, step, boxes if number == 1 else [])
        minds, background, before = attention.minds.copy(), attention.background, targets.copy()
        if background and number > 1:
            self.check_change(minds.copy(), background)
        steps.predict_all(minds, targets)
        for index, target in enumerate(targets):
            self.target = int(target["id"])
            self.check_prediction(minds[0]["scene"], before[index], target)
            predicted = targets[index : index + 1].copy()[0]
            change = background.change if background else NO_CHANGE
            steps.aim(minds, targets, index, flat_pixels(image), change, target["x"], target["y"])
            count = steps.scan(minds, targets, index, True)
            cells = self.check_window(image, minds[0]["eye"], predicted)
            self.check_search(cells, minds[0]["eye"], predicted)
            opinions = self.check_classifier(minds, count)
            steps.pick(minds, targets, index, opinions)
            self.check_choice(minds[0]["eye"], opinions)
            steps.settle_ahead(minds, targets, index)
            if target["status"] == SEEN:
                self.check_correction(minds[0]["eye"], predicted, target)
            if target["known"] > predicted["known"]:
                self.check_learning(cells, minds[0], predicted, target)

    def check_change(self, minds: Array, background: Background) -> None:
        """Whole levels in and out, so any difference is an error."""
        self.target, change, pictured = 0, np.zeros_like(background.change), background.pictured
        picture, unsteady = background.picture.copy(), minds[0]["scene"]["unsteady"] > 0
        expected = reference.change(pictured(background.now) * 1.0, pictured(picture), unsteady, self.settings)
        steps.compare_frame(minds, background.now, picture, background.age.copy(), background.free, change)
        self.compare("frame differencing", pictured(change)[1:-1, 1:-1], expected, 0.5)

    def check_prediction(self, scene: Record, before: Record, after: Record) -> None:
        """The place has three roundings. The variance has four, one of which a step of 2 multiplies by 8/3."""
        state, covariance = _kalman(before)
        state[1] *= 1 - self.settings.drag * (before["status"] != SEEN)
        state, covariance = reference.kalman_predict(state, covariance, scene["step"] * Q8, self.settings)
        size, half = np.array([scene["width"], scene["height"]]), np.array([before["width"], before["height"]]) * Q8 / 2
        shift = size * [scene["shift_x"] / scene["columns"], scene["shift_y"] / scene["rows"]]
        state[0] = (state[0] + shift).clip(-half, size + half)
        self.compare("Kalman prediction", _kalman(after)[0], state, 3 * Q8)
        if after["spread"] < WIDEST:
            self.compare("Kalman prediction", _kalman(after)[1], covariance, 7 * Q12)

    def check_window(self, image: Array, eye: Record, target: Record) -> Array:
        """A colour is rounded once. An edge takes two rounded lumas, and the lit lane one and a truncation."""
        expected = reference.window(image, *(eye[name] * Q8 for name in ("left", "top", "cell_x", "cell_y")))
        colours = eye["colours"][: 4 * layout.CELLS].reshape(WINDOW, WINDOW, 4)[..., : expected.shape[2]]
        self.compare("window", colours, expected, 0.5)
        cells = eye["cells"].reshape(WINDOW, WINDOW, -1).astype(float)
        expected = reference.lanes(colours, eye["changes"].reshape(WINDOW, WINDOW), target["likeness"])
        self.compare("lanes", cells[1:-1, 1:-1], expected, np.array([0.5, 0.5, 0.5, 1, 1, 0.5, 0.5, 1.5]))
        return cells

    def check_search(self, cells: Array, eye: Record, target: Record) -> None:
        settings, weights, own = self.settings, _samples(target["weights"]), _samples(target["own"])
        look = reference.Look(_samples(target["template"]) * Q2, weights, own, target["trust"] * Q12)
        urge = settings.first_motion * max(1 - target["age"] // 1000 / settings.youth_ms, 0)

        @functools.cache
        def score(column: int, row: int) -> float:
            seen = np.floor(reference.glimpse(cells, column, row) / Q2 + 1e-9) * Q2
            return reference.gaze_score(seen, cells, column, row, look, settings)

        @functools.cache
        def merit(column: int, row: int) -> float:
            price = settings.prior * (column**2 + row**2) / (target["spread"] * Q12 + 4)
            return score(column, row) + urge * reference.motion(cells, column, row, settings) - price

        # Each lane truncates its weight, and its match by two steps, above and below the line of the weighted mean.
        # A presence truncates three means, and saturation magnifies that by at most 1 / half_motion.
        lanes = np.array(settings.lanes) * look.trust
        most = max(lanes @ reference.correlations(look.template, look, settings)[1], Q12)
        bound = Q12 * (2 * (len(lanes) + 3 * lanes.sum()) / most + 3 * settings.motion / settings.half_motion + 6)
        gazes = eye["gazes"][: eye["count"], :2]
        scores = eye["scores"][gazes[:, 1] + REACH, gazes[:, 0] + REACH] * Q12
        self.compare("glimpse and score", scores, np.array([score(*gaze) for gaze in gazes.tolist()]), bound)
        best = reference.search(merit, reference.random_shifts(int(target["random"])), settings)
        slack = 2 * (bound + 4 * Q12 * urge / settings.half_motion)
        agreed = abs(merit(*best) - merit(int(eye["column"]), int(eye["row"]))) <= slack
        self.decisions.setdefault("diamond search", []).append(agreed)

    def check_classifier(self, minds: Array, count: int) -> Array:
        """A square's mean is rounded once, and a property to float32, whose square root may halve its 53 bits."""
        if not self.classifier:
            return NO_OPINIONS
        patch = gazed_patches(minds, 1)
        expected = reference.foveated(patch[0])
        regions.foveate(patch)
        self.compare("foveation", patch[0], expected, 0.5)
        expected = reference.region_properties(patch[0])
        bound = np.abs(expected) * 2.0**-23 + 2.0**-24
        self.compare("region properties", region_properties(patch, False)[0], expected, bound)
        return self.classifier.opinions(minds, count)

    def check_choice(self, eye: Record, opinions: Array) -> None:
        """The joint score is exact. The offset is rounded in cells, and then truncated in pixels."""
        gazes, chosen = eye["gazes"][: len(opinions)], np.array([eye["column"], eye["row"]])
        if len(opinions):
            joint = reference.joint_score(gazes[:, 2] * Q12, opinions * Q12, self.settings)
            self.compare("joint score", chosen, gazes[joint.argmax(), :2], 0.5)
        scores = np.pad(eye["scores"], 1, "edge")[chosen[1] + REACH :, chosen[0] + REACH :][:3, :3] * Q12
        offset = np.array([reference.vertex(*scores[1]), reference.vertex(*scores[:, 1])]) * self.settings.climb
        cell = np.array([eye["cell_x"], eye["cell_y"]]) * Q8
        expected = np.array([eye["left"], eye["top"]]) * Q8 + (WINDOW / 2 + chosen + offset) * cell
        self.compare("chosen gaze", np.array([eye["x"], eye["y"]]) * Q8, expected, Q8 * (cell / 2 + 1))

    def check_correction(self, eye: Record, before: Record, after: Record) -> None:
        """Besides its own rounding, each result is off by as much as the deviation's roundings can move it."""
        settings, gaze = self.settings, np.array([eye["x"], eye["y"]]) * Q8
        deviation = settings.precision + settings.doubt * np.clip(1 - eye["score"] / max(before["typical"], 1), 0, 1)
        off = Q12 * (settings.doubt + 1 + 1 / settings.precision)
        exact, lowest = (
            reference.kalman_correct(*_kalman(before), gaze, each) for each in (deviation, deviation - off)
        )
        for ours, theirs, moved, step in zip(_kalman(after), exact, lowest, (Q8, Q12), strict=True):
            self.compare("Kalman correction", ours, theirs, np.abs(moved - theirs) + step)

    def check_learning(self, cells: Array, mind: Record, before: Record, after: Record) -> None:
        """A glimpse is rounded to Q2 after two far finer truncations; a template too, after a Q12 share of 255."""
        eye, elapsed = mind["eye"], mind["scene"]["elapsed"]
        seen = _samples(eye["glimpse"]) * Q2
        expected = reference.glimpse(cells, *eye["glance"] * [Q8, Q8, Q12, Q12])
        self.compare("zoomed glimpse", seen, expected, Q2)
        share = elapsed / (elapsed + min(after["known"], 1000 * self.settings.learn_ms))
        first, recent = _samples(after["first"]) * Q2, _samples(before["recent"]) * Q10
        expected = reference.learned_template(first, recent, seen, share, self.settings)
        self.compare("template", _samples(after["template"]) * Q2, expected, Q2 / 2 + Q10 + 255 * Q12)
        expected = reference.colour_likeness(after["inside"] / 2**16, after["outside"] / 2**16)
        self.compare("colour likeness", after["likeness"], expected, 1)
