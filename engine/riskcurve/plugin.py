"""Everything that a plugin imports."""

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
from riskcurve.solvers.basis import Basis, Columns, Monomials, monomial_count, monomial_names
from riskcurve.solvers.gaussian import gaussian_block, gaussian_kernel, total_spread
from riskcurve.solvers.linear_family import LinearFamily
from riskcurve.solvers.logistic.family import LogisticFamily
from riskcurve.solvers.orthogonal import OrthogonalFits
from riskcurve.solvers.patched import PatchedFits
from riskcurve.solvers.subsets import Subsets

__all__ = [
    "API_VERSION",
    "Array",
    "Basis",
    "Bools",
    "ClassNoise",
    "Columns",
    "Context",
    "Curve",
    "Expression",
    "Family",
    "FamilySettings",
    "Field",
    "Fits",
    "Floats",
    "FormulaScheme",
    "HeldOut",
    "InputError",
    "Ints",
    "LinearFamily",
    "LogisticFamily",
    "Monomials",
    "OrthogonalFits",
    "PatchedFits",
    "Path",
    "Penalty",
    "PenaltySettings",
    "Population",
    "Predictor",
    "Probe",
    "Problem",
    "Quadratic",
    "RowTransform",
    "Sample",
    "Scaling",
    "SettingError",
    "Settings",
    "Shape",
    "SimpleFamily",
    "Simpler",
    "Simulation",
    "Source",
    "SplitScheme",
    "Splits",
    "Status",
    "Stopping",
    "StoppingRule",
    "Streams",
    "Subsets",
    "Training",
    "TrainingSets",
    "check_plugin",
    "elementary",
    "gaussian_block",
    "gaussian_kernel",
    "given_splits",
    "held_rows",
    "helper",
    "holdout_splits",
    "inline",
    "kernel",
    "kfold_splits",
    "lanes",
    "leave_one_out_splits",
    "matrices",
    "monomial_count",
    "monomial_names",
    "scaled",
    "scaling_of",
    "shuffle",
    "suggest",
    "total_spread",
]
