"""The workloads: each is a study, the peers that do the same job, and three training-set sizes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from peers import everyday, linear, models, network, paths
from peers.linear import downdating
from peers.resampling import every_row, kfold, refitting, subsample
from peers.sources import Classes, ExactWave, Plane, Simulated, Table, Wave


@dataclass(frozen=True)
class Workload:
    name: str
    source: Callable  # from n
    model: dict
    peers: dict  # by the name of what they are built on
    validation: dict = field(default_factory=dict)
    sizes: tuple = (50, 200, 2000)
    time_power: float = 1  # of n, by the algorithm
    memory_power: float = 1

    def study(self, n):
        return {"data": self.source(n).data(), "models": {"m": self.model}, "validation": self.validation}


def model(family, **settings):
    def plain(value):
        if isinstance(value, dict):
            return {key: plain(own) for key, own in value.items()}
        return value.tolist() if isinstance(value, np.ndarray) else value

    return plain({"family": family, **settings})


def scheme(name, **settings):
    return {"v": {"scheme": name, **settings}}


def numpy(peer):
    return {"NumPy": peer}


def neighbours(ks, *validation, vote=lambda fit: fit):
    """The training error is most of the work here, so the peers find it too."""
    fits = {"cKDTree": models.tree_neighbours(ks), "NumPy": models.brute_neighbours(ks)}
    return {name: refitting(vote(fit), *validation, training=True) for name, fit in fits.items()}


def logistic(*validation):
    fits = {solver: models.warm_logistic(FEW_LAMS, solver) for solver in ("lbfgs", "newton-cholesky")}
    fits = {f"scikit-learn {name}": fit for name, fit in fits.items()} | numpy(
        models.newton_logistic(FEW_LAMS)
    )
    return {name: refitting(fit, *validation) for name, fit in fits.items()}


def network_of(name, width, layers, sizes):
    steps = np.array([50, 100, 150, 200])
    settings = model("neural_network", width=width, layers=layers, early_stopping={"steps": steps})
    peer = refitting(network.adam([width] * layers, steps, min(0.01, 0.5 / width)))
    return Workload(f"neural_network, {name}, 200 steps", Simulated, settings, {"JAX": peer}, sizes=sizes)


LAMS, FEW_LAMS, SVM_LAMS = np.geomspace(300, 0.3, 30), np.geomspace(30, 0.1, 10), np.geomspace(5, 0.05, 5)
DEGREES, DEPTHS, KS, STEPS = np.arange(1, 9), np.arange(1, 9), np.arange(1, 20, 2), np.arange(20, 1001, 20)
CV5, CV10, LOO = scheme("kfold"), scheme("kfold", folds=10), scheme("loo")
CRITERIA = {name: {"scheme": name} for name in ("gcv", "aic", "bic")}
POWERS, RIDGE_PATH = linear.powers(8), paths.ridge(LAMS)
POLYNOMIAL, RIDGE = model("polynomial", degree=DEGREES), model("linear", ridge={"lam": LAMS})
LASSO, LOGISTIC = model("linear", lasso={"lam": LAMS}), model("logistic", ridge={"lam": FEW_LAMS})
KNN, TREE, SVM = model("knn", k=KS), model("tree", depth=DEPTHS), model("svm", ridge={"lam": SVM_LAMS})
GROWING = {"sizes": (40, 100, 1000), "time_power": 3, "memory_power": 2}
SORTING = {"time_power": 1.15}  # n log n

LEAST_SQUARES = [
    Workload("polynomial, 8 degrees", ExactWave, POLYNOMIAL, numpy(downdating(paths.nested, None, POWERS))),
    Workload(
        "polynomial, 8 degrees, as a loop", ExactWave, POLYNOMIAL, {"scikit-learn": everyday.loop(DEGREES)}
    ),
    Workload(
        "polynomial, 8 degrees, by mlxtend", ExactWave, POLYNOMIAL, {"mlxtend": everyday.mlxtend(DEGREES)}
    ),
    Workload(
        "polynomial, 8 degrees, kfold",
        ExactWave,
        POLYNOMIAL,
        numpy(downdating(paths.nested, kfold(5), POWERS)),
        CV5,
    ),
    Workload("polynomial, 8 degrees, loo", ExactWave, POLYNOMIAL, numpy(linear.leverages(POWERS)), LOO),
    Workload(
        "linear, 20 sizes, holdout",
        Plane,
        model("linear", terms=np.arange(1, 21)),
        numpy(downdating(paths.nested, subsample(1))),
        scheme("holdout"),
    ),
    Workload(
        "best_subset of 10, kfold",
        lambda n: Plane(n, 10),
        model("best_subset", terms=np.arange(1, 11)),
        numpy(downdating(paths.best_subsets, kfold(5))),
        CV5,
    ),
    Workload(
        "best_subset, forward to 10 of 20, kfold",
        Plane,
        model("best_subset", terms=np.arange(1, 11), search="forward"),
        numpy(downdating(paths.forward(10), kfold(5))),
        CV5,
    ),
]

RIDGES = [
    Workload("ridge, kfold", Plane, RIDGE, numpy(downdating(RIDGE_PATH, kfold(10))), CV10),
    Workload(
        "ridge, n / 4 columns, kfold",
        lambda n: Plane(n, n // 4),
        RIDGE,
        numpy(downdating(RIDGE_PATH, kfold(5))),
        CV5,
        time_power=3,
        memory_power=2,
    ),
    Workload(
        "ridge, 2n columns",
        lambda n: Plane(n, 2 * n),
        RIDGE,
        numpy(linear.wide_ridge(LAMS)),
        **GROWING | {"sizes": (20, 50, 500)},
    ),
    Workload("ridge, loo", Plane, RIDGE, numpy(downdating(RIDGE_PATH, every_row)), LOO),
    Workload(
        "ridge, subsample", Plane, RIDGE, numpy(downdating(RIDGE_PATH, subsample(10))), scheme("subsample")
    ),
    Workload(
        "ridge, bootstrap632", Plane, RIDGE, numpy(linear.bootstrap(RIDGE_PATH, 50)), scheme("bootstrap632")
    ),
    Workload("ridge, gcv, aic and bic", Plane, RIDGE, numpy(linear.ridge_criteria(LAMS)), CRITERIA),
    Workload(
        "ridge, quadratic in 5 columns",
        Simulated,
        model("polynomial", ridge={"lam": LAMS}),
        numpy(downdating(RIDGE_PATH, None, linear.quadratics)),
    ),
    Workload(
        "ridge, rbf, 24 terms",
        Wave,
        model("rbf", terms=24, ridge={"lam": LAMS}),
        numpy(downdating(RIDGE_PATH, None, linear.bumps(24), scale=False)),
    ),
    Workload(
        "ridge, random_features, 40 terms",
        Simulated,
        model("random_features", terms=40, ridge={"lam": LAMS}),
        numpy(downdating(RIDGE_PATH, None, linear.waves(40), scale=False)),
    ),
]

REGULARIZERS = [
    Workload("lasso, kfold", Plane, LASSO, {"enet_path": downdating(paths.elastic(LAMS, 1), kfold(5))}, CV5),
    Workload(
        "lasso, n / 4 columns",
        lambda n: Plane(n, n // 4),
        LASSO,
        {"enet_path": downdating(paths.elastic(LAMS, 1))},
        time_power=3,
        memory_power=2,
    ),
    Workload(
        "elastic_net, kfold",
        Plane,
        model("linear", elastic_net={"lam": LAMS}),
        {"enet_path": downdating(paths.elastic(LAMS, 0.5), kfold(5))},
        CV5,
    ),
    Workload(
        "early_stopping, 1,000 steps",
        Plane,
        model("linear", early_stopping={"steps": STEPS}),
        numpy(downdating(paths.descent(STEPS))),
    ),
    Workload(
        "early_stopping, patience 10",
        Plane,
        model("linear", early_stopping={"patience": 10}),
        numpy(refitting(linear.patient(10))),
    ),
    Workload(
        "input_noise, 10 copies",
        Plane,
        model("linear", input_noise={"sd": 0.3}),
        numpy(downdating(paths.ridge([0]), None, linear.noisy(0.3, 10))),
    ),
    Workload(
        "augment, 18 copies of 6 × 6, ridge",
        lambda n: Plane(n, 36),
        RIDGE | {"augment": {"flip": True, "crop": 1, "copies": 18}},
        numpy(downdating(paths.ridge(18 * LAMS), None, linear.shifted_and_flipped)),
    ),
]

OTHER_FAMILIES = [
    Workload("logistic, ridge, kfold", Classes, LOGISTIC, logistic(kfold(5), True), CV5),
    Workload("logistic, ridge, 50 columns", lambda n: Classes(n, 50), LOGISTIC, logistic()),
    Workload(
        "logistic, lasso, 20 columns",
        lambda n: Classes(n, 20),
        model("logistic", lasso={"lam": FEW_LAMS / 3}),
        {"liblinear": refitting(models.sparse_logistic(FEW_LAMS / 3))},
    ),
    Workload("knn, 1 column", Wave, KNN, neighbours(KS), **SORTING),
    Workload("knn, kfold", Simulated, KNN, neighbours(KS, kfold(5)), CV5, time_power=2),
    Workload(
        "knn, classes, 50 columns",
        lambda n: Classes(n, 50),
        KNN,
        neighbours(KS, vote=models.voting),
        time_power=2,
    ),
    Workload(
        "tree, kfold",
        Simulated,
        TREE,
        {"scikit-learn": refitting(models.cut_tree(DEPTHS), kfold(5))},
        CV5,
        **SORTING,
    ),
    Workload(
        "tree, classes, 50 columns",
        lambda n: Classes(n, 50),
        TREE,
        {"scikit-learn": refitting(models.voting(models.cut_tree(DEPTHS)))},
        **SORTING,
    ),
    Workload(
        "gaussian_process, kfold",
        Simulated,
        model("gaussian_process"),
        {"LAPACK": refitting(models.process(0.1), kfold(5))},
        CV5,
        **GROWING,
    ),
    Workload(
        "gaussian_process, marginal_likelihood",
        Simulated,
        model("gaussian_process", ridge={"lam": FEW_LAMS}),
        numpy(models.process_likelihood(FEW_LAMS)),
        scheme("marginal_likelihood"),
        **GROWING,
    ),
    Workload("svm, classes", Classes, SVM, {"libsvm": refitting(models.libsvm(SVM_LAMS, True))}, **GROWING),
    Workload(
        "svm, numbers", Simulated, SVM, {"libsvm": refitting(models.libsvm(SVM_LAMS, False))}, **GROWING
    ),
    network_of("8 units", 8, 1, (50, 200, 2000)),
    network_of("2 × 32 units", 32, 2, (40, 100, 1000)),
]

LARGE = {"sizes": (200, 1000, 10_000)}
TABLES = [
    Workload(
        "table, ridge, kfold",
        lambda n: Table(Plane(n)),
        RIDGE,
        numpy(downdating(RIDGE_PATH, kfold(10))),
        CV10,
        **LARGE,
    ),
    Workload(
        "table of 3n rows, ridge",
        lambda n: Table(Plane(n), whole=False),
        RIDGE,
        numpy(downdating(RIDGE_PATH)),
        **LARGE,
    ),
    Workload(
        "table, lasso, kfold",
        lambda n: Table(Plane(n)),
        LASSO,
        {"enet_path": downdating(paths.elastic(LAMS, 1), kfold(5))},
        CV5,
        **LARGE,
    ),
    Workload(
        "table, logistic, kfold",
        lambda n: Table(Classes(n, 10)),
        LOGISTIC,
        logistic(kfold(5), True),
        CV5,
        **LARGE,
    ),
    Workload(
        "table, knn, kfold",
        lambda n: Table(Simulated(n)),
        KNN,
        neighbours(KS, kfold(5)),
        CV5,
        time_power=2,
        **LARGE,
    ),
    Workload(
        "table, tree, kfold",
        lambda n: Table(Simulated(n)),
        TREE,
        {"scikit-learn": refitting(models.cut_tree(DEPTHS), kfold(5))},
        CV5,
        **LARGE,
        **SORTING,
    ),
]

WORKLOADS = [*LEAST_SQUARES, *RIDGES, *REGULARIZERS, *OTHER_FAMILIES, *TABLES]
