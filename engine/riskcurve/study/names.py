"""Refuses names that would clash in the result file."""

from collections.abc import Iterable, Mapping

from riskcurve.errors import InputError
from riskcurve.study import limits
from riskcurve.study.fields import shown
from riskcurve.study.model import Axis, Study

_ROOT = ("selection", "replicates_done", "stop_reason", "state", "resume_state")
_DIMENSIONS = ("quantile", "rule", "term", "point", "sample", "row", "column", "class", "replicate", "model")
_MEANS = (
    *("risk", "bias2", "variance", "noise", "train_error", "bayes_risk", "bias2_plus_noise"),
    *("error", "score", "chosen_risk", "regret", "hit_rate", "optimism"),
)
_OTHERS = (
    *("risk_quantile", "heavy_tail", "unconverged", "failed", "stopped_step", "fold_se", "chosen"),
    *("coef", "selected_share", "fit_mean", "fit_variance", "true_mean", "sample_fit"),
    *("test_se", "point_x", "sample_x", "sample_y"),
)
RESERVED = frozenset(
    (*_ROOT, *_DIMENSIONS, *_MEANS, *_OTHERS),
).union(*((f"{mean}_se", f"replicate_{mean}") for mean in _MEANS))


def check_names(study: Study) -> None:
    """A group inherits the dimensions above it, so a name must be free all the way up its branch."""
    root = _claim({}, _axes(study.data.axes))
    models = [(name, f"models.{name}") for name in study.models]
    _claim(root, [*models, *((name, f"validation.{name}") for name in study.validations)])
    for model in study.models.values():
        branch = _claim(root, _axes(model.axes))
        for name, validation in study.validations.items():
            _claim(branch, [(name, f"validation.{name}"), *_axes(validation.axes)])


def _axes(axes: Iterable[Axis]) -> list[tuple[str, str]]:
    return [(axis.name, axis.key) for axis in axes]


def _claim(taken: Mapping[str, str], names: Iterable[tuple[str, str]]) -> dict[str, str]:
    """`taken` and `names` together, each name with the key that it comes from."""
    taken = dict(taken)
    for name, key in names:
        _check_spelling(name, key)
        if name in RESERVED:
            raise InputError(f"{key}: the result file uses the name {name!r} itself. Choose another name.")
        if name in taken:
            raise InputError(
                f"{key} and {taken[name]} would both be named {name!r} in the result. "
                "Rename one, or give one a single value."
            )
        taken[name] = key
    return taken


def _check_spelling(name: str, key: str) -> None:
    sound = 0 < len(name) <= limits.NAME_LENGTH and name.isprintable() and name == name.strip()
    if not sound or name.startswith(".") or "/" in name or "\\" in name:
        raise InputError(
            f"{key.removesuffix(name)}{shown(name)}: a name has 1 to {limits.NAME_LENGTH} printable "
            "characters, with no slash, no leading dot and no outer spaces."
        )
