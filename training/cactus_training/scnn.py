"""Trains the S-CNN's second stage: from a patch's pools to its class, and to the correction of its box."""

from itertools import pairwise

import numpy as np
from scipy.special import softmax

from cactus_edge.progress import progress
from cactus_edge.state import BOX_OUTPUTS, PLACE, Array
from cactus_export.weights import Layer, Net
from cactus_training.examples import Examples

BATCH = 512
RATE = 0.004
DECAY = 1
NOISE, CONTRAST = 0.7, 0.2
"""In units of an input's spread. A few objects in a little footage are otherwise learned by heart."""
USUAL_ERROR = -3.0
"""log2 boxes."""


class Learner:
    """Rectified layers, by gradient descent with Adam on inputs that are partly whitened."""

    def __init__(
        self, patches: Array, channels: int, hidden: tuple[int, ...], classes: int, rng: np.random.Generator
    ) -> None:
        self.classes, self.rng = classes, rng
        sample = patches[rng.integers(len(patches), size=6000)].astype(np.float32)
        self.mean = sample.mean(0)
        pools = (sample - self.mean)[:, :-PLACE].reshape(-1, channels)
        self.spread = np.r_[
            np.tile(pools.std(0) + 4, len(pools) // len(sample)), sample[:, -PLACE:].std(0) * 0.5 + 8
        ].astype(np.float32)
        sample = (sample - self.mean) / self.spread
        # Neighbouring pools move together. Damping the few directions in which they do lets the rest be learned.
        basis = rng.normal(size=(sample.shape[1], 48)).astype(np.float32)
        for _ in range(3):
            basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
        variance, turn = np.linalg.eigh(np.cov((sample @ basis).T) + 1e-3 * np.eye(basis.shape[1]))
        self.basis, self.damping = (
            (basis @ turn).astype(np.float32),
            (1 - (variance[0] / variance) ** 0.5).astype(np.float32),
        )
        widths = (len(self.mean), *hidden, classes + 1 + BOX_OUTPUTS)
        self.weights = [
            rng.normal(0, rows**-0.5, (rows, columns)).astype(np.float32) for rows, columns in pairwise(widths)
        ]
        self.weights[-1] *= 0.1
        self.biases = [np.zeros(width, np.float32) for width in widths[1:]]
        self.biases[-1][-2:] = USUAL_ERROR
        self.moments = [np.zeros((2, *array.shape), np.float32) for array in self.weights + self.biases]
        self.steps = 0
        self.gains = np.ones((8 * BATCH, len(self.mean)), np.float32)
        self.gains[:, :-PLACE] = np.tile(
            rng.normal(1, CONTRAST, (len(self.gains), channels)), len(self.mean) // channels
        )
        self.offsets = NOISE * self.spread * rng.standard_normal(self.gains.shape, np.float32) - self.mean * self.gains

    def _whiten(self, matrix: Array) -> Array:
        return matrix - self.basis @ (self.damping[:, None] * (self.basis.T @ matrix))

    def _disturb(self, patches: Array) -> Array:
        """Centred patches, each with its channels' contrasts changed and with noise on its pools."""
        first = self.rng.integers(len(self.gains) - len(patches))
        values = patches * self.gains[first : first + len(patches)]
        values += self.offsets[first : first + len(patches)]
        return values

    def _forward(self, centred: Array) -> list[Array]:
        values = [centred]
        weights = [self._whiten(self.weights[0]) / self.spread[:, None], *self.weights[1:]]
        for weight, bias in zip(weights[:-1], self.biases, strict=False):
            values.append(np.maximum(values[-1] @ weight + bias, 0))
        return [*values, values[-1] @ weights[-1] + self.biases[-1]]

    def _output_gradient(self, outputs: Array, batch: Examples) -> Array:
        """Cross-entropy for the class, a smooth L1 loss for the box, and a Laplace likelihood for its errors."""
        scores, box, errors = np.split(outputs, [self.classes + 1, self.classes + 5], axis=1)
        wrong = softmax(scores, axis=1)
        wrong[np.arange(len(wrong)), batch.classes] -= batch.beliefs
        wrong[:, -1] -= 1 - batch.beliefs
        weight = np.minimum(4 * batch.beliefs, 1)[:, None]
        off = box - batch.corrections
        seen = abs(off).reshape(-1, 2, 2).mean(2) + 0.01
        pull = (off / 0.05).clip(-1, 1) * np.array([1, 1, 0.6, 0.6], np.float32)
        return np.hstack([wrong, weight * pull, weight * 0.1 * (1 - seen / np.exp2(errors)).clip(-4)]) / len(outputs)

    def _step(self, batch: Examples, rate: float) -> None:
        values = self._forward(self._disturb(batch.patches))
        slope = self._output_gradient(values.pop(), batch)
        weight_slopes: list[Array] = []
        bias_slopes: list[Array] = []
        for at in reversed(range(len(self.weights))):
            weight_slopes.insert(0, values[at].T @ slope)
            bias_slopes.insert(0, slope.sum(0))
            if at:
                slope = (slope @ self.weights[at].T) * (values[at] > 0)
        weight_slopes[0] = self._whiten(weight_slopes[0] / self.spread[:, None])
        self.steps += 1
        for array, slope, (first, second) in zip(
            self.weights + self.biases, weight_slopes + bias_slopes, self.moments, strict=True
        ):
            first += 0.1 * (slope - first)
            second += max(0.01, 1 / self.steps) * (slope * slope - second)
            array *= 1 - rate * DECAY * (array.ndim - 1)
            array -= rate * first / (np.sqrt(second) + 1e-8)

    def fit(self, examples: Examples, steps: int, rates: tuple[float, float], description: str) -> None:
        """The learning rate falls in a line between two shares of RATE."""
        for share in progress(np.linspace(*rates, steps), description, steps, "step"):
            rows = self.rng.integers(len(examples.patches), size=BATCH)
            self._step(
                Examples(*(column[rows] for column in examples)), RATE * float(share) * min(1, (self.steps + 1) / 50)
            )

    def net(self, patches: Array) -> Net:
        """The network so far, with its activations' ranges measured on some of these patches."""
        values = self._forward(patches[:: len(patches) // 5000 + 1] - self.mean)
        weights = [self._whiten(self.weights[0]), *self.weights[1:]]
        layers = [
            Layer(weight.copy(), bias.copy(), "relu", 1.2 * value.max(0) + 0.1)
            for weight, bias, value in zip(weights, self.biases, values[1:], strict=True)
        ]
        layers[-1].activation = "linear"
        return Net(self.mean, self.spread, layers)
