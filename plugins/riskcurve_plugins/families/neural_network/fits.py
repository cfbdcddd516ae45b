"""Sets up the runs for a batch of training sets, and holds their weights."""

import numpy as np

from riskcurve.plugin import Fits, Floats, Path, Status, TrainingSets, scaling_of
from riskcurve_plugins.families.neural_network.activations import ACTIVATIONS
from riskcurve_plugins.families.neural_network.architecture import Architecture
from riskcurve_plugins.families.neural_network.classes import class_outputs, start_absent_alike
from riskcurve_plugins.families.neural_network.prediction import predictions
from riskcurve_plugins.families.neural_network.training import Job, Rows, train_for_steps, train_to_plateau


class NetworkFits(Fits):
    def __init__(self, sets: TrainingSets, path: Path) -> None:
        self._classes = sets.classes
        self._shift, self._spread = _target_units(sets, path.settings.standardize)
        architecture = Architecture.of(path, sets.x.shape[2], sets.classes)
        initial = architecture.initial(sets.streams)
        if sets.classes:
            self._outputs, present = class_outputs(sets)
            start_absent_alike(initial, architecture.places()[-1], present)
        job = _job(self._rows(sets), sets, path, initial)
        self._architecture = job.layouts, job.activation
        if path.stopping is None:
            self._converge(job)
        else:
            self._stop_early(job, path, job.rows if sets.monitor is None else self._rows(sets.monitor))

    def predict(self, x: Floats) -> Floats:
        found = predictions(*self._architecture, self._weights, x)
        if self._classes:
            return np.take_along_axis(found, self._outputs[:, None, :, None], axis=2)
        values = found[:, :, 0]
        values *= self._spread[..., None]
        values += self._shift[..., None]
        return values

    def _rows(self, sets: TrainingSets) -> Rows:
        if self._classes:
            y = np.take_along_axis(self._outputs, sets.y.astype(np.int64), axis=1).astype(np.float64)
        else:
            y = np.divide(
                sets.y - self._shift, self._spread, out=np.zeros(sets.y.shape), where=self._spread > 0
            )
        return Rows(sets.x, y, np.ones_like(y) if sets.weights is None else sets.weights)

    def _converge(self, job: Job) -> None:
        self._weights = np.zeros((*job.decays.shape, len(job.penalised)))
        self.status = np.empty(job.decays.shape, np.int64)
        train_to_plateau(job, self._weights, self.status)
        if (self.status == Status.FAILED).any():
            self.message = "The network's loss overflows. Set standardize = true, or rescale the data."
        if self._classes and not job.decays.all():
            # Once every row is on its side, larger weights always do better: there is no minimum.
            found = predictions(*self._architecture, self._weights, job.rows.x)
            separated = (found.argmax(axis=2) == job.rows.y[..., None]).all(axis=1)
            self.status[separated & (job.decays == 0) & (self.status == Status.OK)] = Status.UNCONVERGED

    def _stop_early(self, job: Job, path: Path, monitor: Rows) -> None:
        assert path.stopping is not None
        wanted, places = np.unique(path.steps, return_inverse=True)
        stopped = np.empty((*job.decays.shape, len(wanted)))
        weights = np.zeros((*stopped.shape, len(job.penalised)))
        train_for_steps(job, wanted, path.stopping.patience or 0, monitor, weights, stopped)
        if not np.array_equal(wanted, path.steps):
            weights, stopped = weights.take(places, axis=2), stopped.take(places, axis=2)
        self._weights = weights.reshape(len(weights), path.size, -1)
        if path.patient:
            self.stopped_step = stopped.reshape(-1, path.size)
        if (failed := np.isnan(stopped)).any():
            self.status = np.where(failed, Status.FAILED, Status.OK).reshape(-1, path.size)
            rate = job.rates[failed.any(axis=2)][0]
            self.message = f"The network's training diverged at rate {rate:.3g}. Lower early_stopping.rate."


def _target_units(sets: TrainingSets, standardize: bool) -> tuple[Floats, Floats]:
    """(sets, 1) origins and units of the network's output. A constant target has the unit 0."""
    if sets.classes or not standardize:
        return np.zeros((len(sets), 1)), np.ones((len(sets), 1))
    scaling = scaling_of(sets.y[..., None], sets.weights)
    return scaling.shift, np.divide(1, scaling.gain, out=np.zeros_like(scaling.gain), where=scaling.gain > 0)


def _job(rows: Rows, sets: TrainingSets, path: Path, initial: Floats) -> Job:
    settings, (_, count, columns) = path.settings, rows.x.shape
    architecture = Architecture.of(path, columns, sets.classes)
    decays = path.ridge * (2 if sets.classes else 1) / rows.weights.sum(axis=1, keepdims=True)
    rate = path.stopping and path.stopping.rate
    return Job(
        layouts=architecture.layouts(),
        activation=ACTIVATIONS.index(settings.activation),
        adam=settings.optimizer == "adam",
        batch=min(settings.batch or count, count),
        rows=rows,
        keys=sets.streams.role("batches").keys,
        initial=initial,
        penalised=np.sign(architecture.limits()),
        baselines=np.ones(len(sets)) if sets.classes else _baselines(rows.y),
        decays=decays,
        rates=np.full_like(decays, rate) if rate else _default_rates(rows, path, decays),
    )


def _baselines(y: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.where(np.ptp(y, axis=1) > 0, y.var(axis=1), 1.0) / 2


def _default_rates(rows: Rows, path: Path, decays: Floats) -> Floats:
    settings = path.settings
    if settings.optimizer == "adam":
        # Adam moves every weight by about the rate, and so a unit's input by the rate times the width.
        rate = min(0.01, 0.5 / settings.width)
        # A run to convergence lowers its own rate, so it can start bolder.
        return np.full_like(decays, rate if path.stopping else 2 * rate)
    # The curvature at the start is at most about the summed squares of every layer's inputs.
    with np.errstate(over="ignore"):
        inputs = np.square(rows.x).sum(axis=2).mean(axis=1, keepdims=True)
    hidden = settings.width / 4 if settings.activation == "sigmoid" else 0.0
    return np.asarray(1 / ((settings.layers + 1) * (1 + inputs) + hidden + decays))
