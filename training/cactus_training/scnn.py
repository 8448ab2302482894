"""Trains the S-CNN's second stage: from a patch's pools to its class, and to the correction of its box."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from cactus_edge.progress import progress
from cactus_edge.state import BOX_OUTPUTS, Array
from cactus_export.weights import Layer, Net
from cactus_training.examples import Examples

LOCAL_UNITS, DENSE_UNITS = 32, (128, 64)
HALF_BATCH = 128
"""A batch is always two halves, so that two cores give the same sums as one."""
RATE = 0.003
DECAY, NOISE, CONTRAST = 0.3, 0.4, 0.2
"""Of weights, and of inputs in units of their spread. A few objects are otherwise learned by heart."""
USUAL_ERROR = -3.0
"""log2 boxes."""


def _windows(side: int, window: int, stride: int) -> Array:
    places = np.arange(side * side).reshape(side, side)
    return sliding_window_view(places, (window, window))[::stride, ::stride].reshape(-1, window * window)


def new_net(patches: Array, grid: int, classes: int, rng: np.random.Generator) -> Net:
    """Units look at 2x2 pools and the patch's facts, then at 3x3 of those, then at everything."""
    first = _windows(grid, 2, 2)
    first, second = np.c_[first, np.full(len(first), grid * grid)], _windows(grid // 2, 3, 1)
    sample = patches[rng.integers(len(patches), size=4000)].reshape(4000, grid * grid + 1, -1)[:, first]
    sample = sample.reshape(4000 * len(first), -1)
    units = (LOCAL_UNITS, LOCAL_UNITS, *DENSE_UNITS, classes + 1 + BOX_OUTPUTS)
    inputs = (sample.shape[1], 9 * LOCAL_UNITS, len(second) * LOCAL_UNITS, *DENSE_UNITS)
    layers = [
        Layer(rng.normal(0, rows**-0.5, (rows, columns)), np.zeros(columns), "relu", np.ones(columns))
        for rows, columns in zip(inputs, units, strict=True)
    ]
    layers[0].taps, layers[1].taps, layers[-1].activation = first.tolist(), second.tolist(), "linear"
    layers[-1].weight *= 0.1
    layers[-1].bias[-2:] = USUAL_ERROR
    return Net(sample.mean(0), np.maximum(sample.std(0) + 4, 16), layers)


class Learner:
    """Gradient descent with Adam."""

    def __init__(self, net: Net, restraint: float, rng: np.random.Generator) -> None:
        """`restraint` scales DECAY, NOISE and CONTRAST."""
        self.start, self.rng, self.steps = net, rng, 0
        self.classes = len(net.layers[-1].bias) - 1 - BOX_OUTPUTS
        self.taps = [np.array(layer.taps, int) for layer in net.layers]
        self.scatter = [np.eye(taps.max(initial=0) + 1, dtype=np.float32)[taps.ravel()].T.copy() for taps in self.taps]
        parts = [part for layer in net.layers for part in (layer.weight, layer.bias)]
        self.ends = np.cumsum([part.size for part in parts])[:-1]
        self.values = np.concatenate([part.ravel() for part in parts]).astype(np.float32)
        self.moments = np.zeros((2, len(self.values)), np.float32)
        self.layers = self._unpack(self.values)

        self.restraint = restraint
        places, taps = self.taps[0].shape
        gains = np.ones((16 * HALF_BATCH, places, taps, len(net.mean) // taps))
        gains[:, :, :-1] = rng.normal(1, CONTRAST * self.restraint, (len(gains), 1, 1, gains.shape[-1]))
        noise = NOISE * self.restraint * rng.standard_normal(np.shape(gains))
        noise[:, :, -1] = noise[:, :1, -1]
        gains, noise = (array.reshape(len(array), places, -1) for array in (gains, noise))
        self.gains = (gains / net.spread).astype(np.float32)
        self.offsets = (noise - net.mean * self.gains).astype(np.float32)

    def _unpack(self, flat: Array) -> list[tuple[Array, Array]]:
        parts = np.split(flat, self.ends)
        return [(weight.reshape(-1, len(bias)), bias) for weight, bias in zip(parts[::2], parts[1::2], strict=True)]

    def _gather(self, values: Array, count: int, at: int) -> Array:
        """A row for each place at which a layer's units look."""
        taps, width = self.taps[at], len(self.layers[at][0])
        if taps.size:
            values = values.reshape(count, -1, width // taps.shape[1]).take(taps, axis=1)
        return values.reshape(-1, width)

    def _forward(self, patches: Array, gains: Array, offsets: Array) -> tuple[list[Array], list[Array]]:
        """What goes into each layer, and what comes out."""
        value = self._gather(patches, len(patches), 0).reshape(len(patches), len(self.taps[0]), -1) * gains
        value += offsets
        inputs, outputs = [value.reshape(-1, value.shape[-1])], []
        for at, (weight, bias) in enumerate(self.layers, start=1):
            value = inputs[-1] @ weight
            value += bias
            outputs.append(value)
            if at < len(self.layers):
                inputs.append(self._gather(np.maximum(value, np.float32(0), out=value), len(patches), at))
        return inputs, outputs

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

    def _gradient(self, examples: Examples, rows: Array, disturbance: int) -> Array:
        batch, some = Examples(*(column[rows] for column in examples)), np.s_[disturbance : disturbance + len(rows)]
        inputs, outputs = self._forward(batch.patches, self.gains[some], self.offsets[some])
        slope, gradient = self._output_gradient(outputs[-1], batch), np.empty_like(self.values)
        for at, (weight_slope, bias_slope) in reversed(list(enumerate(self._unpack(gradient)))):
            np.matmul(inputs[at].T, slope, out=weight_slope)
            np.matmul(np.ones(len(slope), np.float32), slope, out=bias_slope)
            if at:
                slope, before = slope @ self.layers[at][0].T, outputs[at - 1]
                if self.taps[at].size:
                    slope = self.scatter[at] @ slope.reshape(len(rows), -1, before.shape[1])
                slope = slope.reshape(before.shape)
                slope *= before > 0
        return gradient

    def fit(
        self, examples: Examples, steps: int, rates: tuple[float, float], description: str, held: bool = False
    ) -> None:
        """The learning rate falls in a line between two shares of RATE. `held` lets the held-out examples in."""
        first, second = self.moments
        allowed = np.flatnonzero(~examples.held | held | examples.held.all())
        with ThreadPoolExecutor(1) as pool:
            for share in progress(np.linspace(*rates, steps).tolist(), description, steps, "step"):
                rows = self.rng.choice(allowed, (2, HALF_BATCH))
                disturbances = self.rng.integers(len(self.gains) - HALF_BATCH, size=2)
                other = pool.submit(self._gradient, examples, rows[0], disturbances[0])
                slope = self._gradient(examples, rows[1], disturbances[1]) + other.result()
                self.steps += 1
                first += 0.1 * (slope - first)
                second += max(0.01, 1 / self.steps) * (slope * slope - second)
                rate = RATE * share * min(1, self.steps / 50)
                self.values -= rate * first / np.sqrt(second + 1e-16)
                self.values *= 1 - rate * DECAY * self.restraint

    def net(self, patches: Array) -> Net:
        """The network so far, with its activations' ranges measured on some of these patches."""
        mean, spread = self.start.mean, self.start.spread
        _, outputs = self._forward(patches[:: len(patches) // 3000 + 1], 1 / spread, -mean / spread)
        layers = [
            Layer(weight.copy(), bias.copy(), old.activation, 1.2 * output.max(0) + 0.1, old.taps)
            for old, (weight, bias), output in zip(self.start.layers, self.layers, outputs, strict=True)
        ]
        return Net(mean, spread, layers)
