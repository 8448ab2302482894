"""The reference's feature selection, and the template by which a SEF is known again."""

import numpy as np

from cactus_edge.state import BANDS, CHANGE, GREY, Array
from cactus_sim.reference import bounds, where
from cactus_sim.reference.bounds import Q8, Q12, through
from cactus_sim.reference.sef import Sef

HISTOGRAM = 0.55 * Q12
"""The error of a bin."""


def select_features(sef: Sef, summit: Array, rate: float) -> None:
    p, bins, count = sef.p, sef.bins(), 1 << sef.p.bin_bits
    image = where.posterior_image(sef.grid("shape"), sef.window_side, summit)
    fore = where.response_distributions(bins, image * (image >= 1 / 4), count)
    rivals = (image < 1 / 8) & (sef.grid("window")[..., CHANGE] > 48)
    back = where.response_distributions(bins[1::3, 1::3], ((1 - image) * np.where(rivals, 3, 1))[1::3, 1::3], count)
    learned = fore if rate == 1 else sef.get("look")

    # A bin's rounding is weighed by a logarithm of up to 12 bits, and changes that logarithm too.
    scores, slack = Q12 + where.mutual_information(fore, back) * p.selection, (9 * count + 2) * Q12
    best = np.argsort(-scores, kind="stable")[: p.selected]
    chosen = sef.book.choose(
        "selected features",
        best,
        lambda after: after.state.sefs.chosen[sef.k],
        lambda theirs: abs(scores[theirs] - scores[best]).max() / (2 * slack),
    )
    sef.put("chosen", chosen, 0)

    blend = where.learned_response(learned, fore, rate)
    bound = bounds.of_normalised(blend, bounds.of_blend(blend, rate, where.BIN_FLOOR), Q12, 1)
    look = sef.put("look", where.normalised(blend, 1), bound)

    unsure = 2 * (through(lambda value: np.sqrt(value.clip(0)), fore, HISTOGRAM) * np.sqrt(learned)).sum(1)
    weights = (Q12 + scores * where.bhattacharyya(fore, learned))[chosen]
    weight_error = bounds.of_normalised(weights, slack + scores[chosen] * (unsure[chosen] + count * Q12), Q12)
    tables, table_errors = [], []
    for feature, weight, error in zip(chosen, where.normalised(weights), weight_error, strict=True):
        ratio = where.log_likelihood_ratio(look[feature], back[feature])
        ratio_error = through(np.log2, np.maximum(back[feature], where.BIN_FLOOR), HISTOGRAM) + Q12
        tables.append(weight * where.peaked(ratio))
        table_errors.append((weight + error) * bounds.of_peaked(ratio, ratio_error) + error * where.peaked(ratio))
    sef.put("detector", np.array(tables), np.array(table_errors) + 1.1 * Q12)


def read_bands(sef: Sef, summit: Array) -> None:
    reach = min(sef.p.cells_per_box // 2, sef.p.shape_reach)
    left, top = summit + sef.window_side // 2 - reach
    box = np.s_[top : top + 2 * reach + 1, left : left + 2 * reach + 1]
    shape, window = where.around(sef.grid("shape"), 2 * reach + 1), sef.grid("window")[box]
    weight = shape * (sef.grid("measured_image")[box] + 1 / 64)
    bands = [np.s_[band * 2 * reach // BANDS : (band + 1) * 2 * reach // BANDS + 1] for band in range(BANDS)]
    masses = np.array([weight[band].sum() for band in bands])[:, None] + 1e-12
    colours = np.array([np.tensordot(weight[band], window[band, :, GREY : GREY + 3], 2) for band in bands])
    bound = bounds.of_quotient(colours, 0, masses, Q8 * Q8) + Q8
    sef.book.put("sefs.template", (sef.k, 0), colours / masses, bound)
    changed = sum((shape * window[..., CHANGE])[band].sum() for band in bands)
    sef.put("rows.changed", changed / max(sum(shape[band].sum() for band in bands), Q12), 1)
