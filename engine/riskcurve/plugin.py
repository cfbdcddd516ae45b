"""Everything that a plugin imports. `__all__` groups it by use.

A first family needs `SimpleFamily` and `FamilySettings`, and a first penalty `Penalty` and `kernel`.
The groups up to "Compiling" are the contract that `API_VERSION` stands for. The toolkit after them is
what the built-in plugins are made of: any plugin may use it, and none has to.
"""

from pydantic import Field

from riskcurve.arrays import Array, Bools, Floats, Ints
from riskcurve.checks import check_plugin
from riskcurve.compute import elementary, lanes, matrices
from riskcurve.compute.kernel import helper, inline, kernel
from riskcurve.compute.streams import Streams, shuffle
from riskcurve.contracts.base import API_VERSION, Settings, Simpler
from riskcurve.contracts.family import Family, FamilySettings, Fits, Path, Status
from riskcurve.contracts.regularizer import (
    Penalty,
    PenaltySettings,
    Quadratic,
    RowTransform,
    Stopping,
    StoppingRule,
)
from riskcurve.contracts.scheme import FormulaScheme, SplitScheme, Training
from riskcurve.contracts.sets import HeldOut, Scaling, Shape, Splits, TrainingSets
from riskcurve.contracts.simple import Predictor, Problem, SimpleFamily
from riskcurve.contracts.source import (
    ClassNoise,
    Context,
    Curve,
    Population,
    Probe,
    Sample,
    Simulation,
    Source,
)
from riskcurve.data.expression import Expression
from riskcurve.data.folds import given_splits, held_rows, holdout_splits, kfold_splits, leave_one_out_splits
from riskcurve.data.scaling import scaled, scaling_of
from riskcurve.errors import InputError, SettingError, suggest
from riskcurve.lazy import lazy
from riskcurve.solvers.basis import Basis, Columns, Monomials, monomial_count, monomial_names
from riskcurve.solvers.gaussian import gaussian_block, gaussian_kernel, total_spread
from riskcurve.solvers.linear_family import LinearFamily
from riskcurve.solvers.logistic.family import LogisticFamily
from riskcurve.solvers.orthogonal import OrthogonalFits
from riskcurve.solvers.patched import PatchedFits
from riskcurve.solvers.subsets import Subsets

__all__ = [  # noqa: RUF022 (grouped by use)
    # Every plugin
    "API_VERSION",
    "Settings",
    "Field",
    "Simpler",
    "SettingError",
    "InputError",
    "suggest",
    "check_plugin",
    # What plugins are handed
    "Array",
    "Bools",
    "Floats",
    "Ints",
    "Shape",
    "Streams",
    "TrainingSets",
    "Scaling",
    "Splits",
    # Families
    "SimpleFamily",
    "Problem",
    "Predictor",
    "Family",
    "FamilySettings",
    "Path",
    "Fits",
    "Status",
    "HeldOut",
    # Regularizers
    "Penalty",
    "PenaltySettings",
    "Quadratic",
    "StoppingRule",
    "Stopping",
    "RowTransform",
    # Sources
    "Source",
    "Context",
    "Population",
    "Simulation",
    "Sample",
    "Probe",
    "Curve",
    "ClassNoise",
    # Schemes
    "SplitScheme",
    "FormulaScheme",
    "Training",
    "kfold_splits",
    "holdout_splits",
    "leave_one_out_splits",
    "given_splits",
    "held_rows",
    # Compiling
    "kernel",
    "helper",
    "inline",
    # Toolkit: vector arithmetic, random numbers, standardising and formulas
    "lanes",
    "elementary",
    "matrices",
    "shuffle",
    "scaled",
    "scaling_of",
    "Expression",
    # Toolkit: a cached property that makes no other thread wait
    "lazy",
    # Toolkit: bases and solvers
    "Basis",
    "Columns",
    "LinearFamily",
    "LogisticFamily",
    "Monomials",
    "OrthogonalFits",
    "PatchedFits",
    "Subsets",
    "gaussian_block",
    "gaussian_kernel",
    "monomial_count",
    "monomial_names",
    "total_spread",
]
