"""Cross-validation: by a family's shortcut where it has a safe one, and otherwise by refitting."""

from dataclasses import replace

import numpy as np

from riskcurve.arrays import Floats, Ints
from riskcurve.compute.kernel import kernel
from riskcurve.compute.lanes import LANES, load_some, store_some
from riskcurve.contracts.sets import Splits, TrainingSets
from riskcurve.data.rows import held_places, held_targets, subsets, take_rows, training_rows
from riskcurve.evaluation.fitted import BATCH_FLOATS, Fitted
from riskcurve.evaluation.fitting import Fitter, floats_per_set
from riskcurve.evaluation.losses import RUN, Loss, LossSums


def cross_validate(
    fitter: Fitter, fitted: Fitted, loss: Loss, sets: TrainingSets, splits: Splits
) -> tuple[Floats, Floats]:
    """Each set's mean held-out loss and its `fold_se`, as (sets, candidates).

    `fitted` holds the fits to all of `sets`, or to the first where the sets are equal.
    """
    repeats = int(splits.repeat.max()) + 1
    sums, unit = LossSums(loss, len(sets) * repeats, fitter.path.size), splits.owner * repeats + splits.repeat
    # The `fold_se` of a lone split comes from the losses of its rows.
    errors = fitted.held_out_error(splits) if np.bincount(unit, minlength=len(sums.rows)).min() > 1 else None
    if errors is None:
        _add_predicted(sums, unit, fitter, fitted, sets, splits)
    else:
        sums.add_means(errors, np.diff(splits.offsets), unit)
        fitter.count_sound(len(splits))
    if repeats == 1:
        return sums.mean(), sums.fold_se()
    return _over_repeats(sums, len(sets))


def _add_predicted(
    sums: LossSums, unit: Ints, fitter: Fitter, fitted: Fitted, sets: TrainingSets, splits: Splits
) -> None:
    # Numbered within their set, so that a refit's random stream does not depend on the batch.
    numbers = np.arange(len(splits)) - np.searchsorted(splits.owner, np.arange(len(sets)))[splits.owner]
    floats = len(splits.held) * fitter.path.size * (sets.classes or 1)
    step = max(len(splits) * BATCH_FLOATS // floats, 1)
    for start in range(0, len(splits), step):
        part, own = splits.part(start, start + step), slice(start, start + step)
        predictions = _predict_held(fitter, fitted, sets, part, numbers[own])
        sums.add(predictions, held_targets(sets.y, part), part.offsets, unit[own])
        del predictions  # before the next are made


def _over_repeats(sums: LossSums, sets: int) -> tuple[Floats, Floats]:
    rows, mean, se = (
        part.reshape(sets, -1, part.shape[1]) for part in (sums.rows, sums.mean(), sums.fold_se())
    )
    used = rows > 0
    return np.sum(mean * rows, 1, where=used) / rows.sum(1), np.mean(se, 1, where=used)


def _predict_held(
    fitter: Fitter, fitted: Fitted, sets: TrainingSets, splits: Splits, numbers: Ints
) -> Floats:
    predictions, unsafe = fitted.held_out(splits) or (
        np.empty((len(splits.held), sets.classes or 1, fitter.path.size)),
        np.arange(len(splits)),
    )
    fitter.count_sound(len(splits) - len(unsafe))
    step = max(BATCH_FLOATS // floats_per_set(fitter.family, fitter.path, fitter.shape), 1)
    sizes = np.diff(splits.offsets)[unsafe]
    for size in np.flatnonzero(np.bincount(sizes)):
        alike = unsafe[sizes == size]
        for chosen in (alike[start : start + step] for start in range(0, len(alike), step)):
            _refit(fitter, sets, splits, chosen, numbers[chosen], predictions)
    return predictions


def _refit(
    fitter: Fitter, sets: TrainingSets, splits: Splits, chosen: Ints, numbers: Ints, out: Floats
) -> None:
    owner, places = splits.owner[chosen], held_places(splits, chosen)
    rows = training_rows(splits, chosen, sets.y.shape[1])
    training = subsets(sets, owner, rows, repeated=splits.train is not None)
    refit = fitter.fit(replace(training, streams=training.streams.branch(numbers)))
    sums = np.zeros((len(chosen), fitter.path.size))
    for points, predictions in refit.predict_in_parts(take_rows(sets.x, owner, splits.held[places])):
        _place(predictions, splits.offsets[chosen] + points.start, out, sums)
    fitter.count(refit, sums)


@kernel
def _place(predictions: Floats, starts: Ints, out: Floats, sums: Floats) -> None:
    """Copies each fit's predictions to its rows of `out`, and sums them, which shows any that diverged."""
    fits, points, outputs, candidates = predictions.shape
    for s in range(fits):
        for first in range(0, points, RUN):
            for c in range(0, candidates, LANES):
                total = load_some(sums, (s, c), candidates - c)
                for i in range(first, min(first + RUN, points)):
                    for k in range(outputs):
                        value = load_some(predictions, (s, i, k, c), candidates - c)
                        store_some(out, (starts[s] + i, k, c), value, candidates - c)
                        total += value
                store_some(sums, (s, c), total, candidates - c)
