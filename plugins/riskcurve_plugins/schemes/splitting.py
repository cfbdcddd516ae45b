"""Schemes that refit on some rows and score on the others."""

import numpy as np

from riskcurve.plugin import (
    API_VERSION,
    Field,
    Ints,
    Population,
    SettingError,
    Settings,
    Shape,
    Splits,
    SplitScheme,
    TrainingSets,
    given_splits,
    held_rows,
    holdout_splits,
    kfold_splits,
    leave_one_out_splits,
)

MOST_REPEATS = 100_000
MOST_REPEATED_ROWS = 10**8


class _StratifiedSettings(Settings):
    stratify: bool = Field(default=True, description="keep each class's share in every split")


class HoldoutSettings(_StratifiedSettings):
    fraction: float = Field(default=0.2, gt=0, lt=1, description="the share of rows held out")


class SubsampleSettings(HoldoutSettings):
    repeats: int = Field(default=10, ge=1, le=MOST_REPEATS, description="independent splits")


class KFoldSettings(_StratifiedSettings):
    folds: int = Field(default=5, ge=2, description="parts, each held out once")
    shuffle: bool = Field(default=True, description="put the rows in a random order first")
    repeats: int = Field(default=1, ge=1, le=MOST_REPEATS, description="independent shuffles")
    fold_column: str | None = Field(default=None, description="the table's column that gives each row's fold")


class Holdout(SplitScheme):
    """One random split."""

    api_version = API_VERSION
    Settings = HoldoutSettings

    def check(self, settings: HoldoutSettings, population: Population) -> None:
        _check_fraction(settings.fraction, population.shape)

    def splits(self, settings: HoldoutSettings, sets: TrainingSets, population: Population) -> Splits:
        return holdout_splits(sets, settings.fraction, stratify=settings.stratify)

    def count(self, settings: HoldoutSettings, population: Population) -> int:
        return 1


class Subsample(SplitScheme):
    """Several independent random splits."""

    api_version = API_VERSION
    Settings = SubsampleSettings

    def check(self, settings: SubsampleSettings, population: Population) -> None:
        _check_fraction(settings.fraction, population.shape)
        check_repeats(settings.repeats, population.shape)

    def splits(self, settings: SubsampleSettings, sets: TrainingSets, population: Population) -> Splits:
        return holdout_splits(sets, settings.fraction, repeats=settings.repeats, stratify=settings.stratify)

    def count(self, settings: SubsampleSettings, population: Population) -> int:
        return settings.repeats


class LeaveOneOut(SplitScheme):
    """Holds out each row, or each group, in turn."""

    api_version = API_VERSION

    def check(self, settings: Settings, population: Population) -> None:
        check_divisible("scheme", population.shape)

    def splits(self, settings: Settings, sets: TrainingSets, population: Population) -> Splits:
        return leave_one_out_splits(sets)

    def count(self, settings: Settings, population: Population) -> int:
        return _units(population.shape)[0]

    def random(self, settings: Settings) -> bool:
        return False


class KFold(SplitScheme):
    """Cuts the rows into folds, and holds out each in turn."""

    api_version = API_VERSION
    Settings = KFoldSettings
    examples = ({"repeats": [1, 2]}, {"shuffle": False}, {"fold_column": "fold"})

    def columns(self, settings: KFoldSettings) -> tuple[str, ...]:
        return () if settings.fold_column is None else (settings.fold_column,)

    def check(self, settings: KFoldSettings, population: Population) -> None:
        if settings.repeats > 1 and not self.random(settings):
            cause = "shuffle = false" if settings.fold_column is None else "fold_column"
            raise SettingError("repeats", f"with {cause}, every repeat is the same. Remove one of the two.")
        check_repeats(settings.repeats, population.shape)
        units, name = _units(population.shape)
        if settings.fold_column is not None:
            _check_given_folds(settings, population)
        elif settings.folds > units:
            raise SettingError(
                "folds",
                f"{settings.folds:,} folds need as many {name}, and a training set may have only {units:,}. "
                "Use fewer folds or a larger n.",
            )

    def splits(self, settings: KFoldSettings, sets: TrainingSets, population: Population) -> Splits:
        if settings.fold_column is None:
            return kfold_splits(
                sets,
                settings.folds,
                repeats=settings.repeats,
                shuffle=settings.shuffle,
                stratify=settings.stratify,
            )
        splits = given_splits(sets, _given_folds(settings, population)[sets.origin])
        if np.bincount(splits.owner).min() < 2:
            raise SettingError(
                "fold_column",
                f"all the rows or groups of a training set fall in one fold of {settings.fold_column!r}, "
                "which leaves nothing to train on. Use a larger n, or folds that follow the groups.",
            )
        return splits

    def count(self, settings: KFoldSettings, population: Population) -> int:
        if settings.fold_column is None:
            return settings.folds * settings.repeats
        return min(int(_given_folds(settings, population).max()) + 1, population.shape.rows)

    def random(self, settings: KFoldSettings) -> bool:
        return settings.shuffle and settings.fold_column is None


def _units(shape: Shape) -> tuple[int, str]:
    """How many things there are to divide among the splits, and what they are called."""
    return (shape.rows, "rows") if shape.groups is None else (shape.groups, "groups")


def check_divisible(key: str, shape: Shape) -> None:
    units, name = _units(shape)
    if units < 2:
        raise SettingError(
            key, f"a split needs at least 2 {name}, and a training set may have only 1. Use a larger n."
        )


def _check_fraction(fraction: float, shape: Shape) -> None:
    check_divisible("fraction", shape)
    held = held_rows(fraction, shape.rows)
    if not 0 < held < shape.rows:
        problem, fix = ("none to train on", "Lower") if held else ("none to score on", "Raise")
        raise SettingError(
            "fraction", f"{fraction:g} of {shape.rows:,} rows leaves {problem}. {fix} it, or use a larger n."
        )


def check_repeats(repeats: int, shape: Shape) -> None:
    if repeats > 1 and repeats * shape.rows > MOST_REPEATED_ROWS:
        raise SettingError(
            "repeats",
            f"repeats × rows may be {MOST_REPEATED_ROWS:,}, and this is {repeats * shape.rows:,}. "
            "Use fewer repeats and more replicates.",
        )


def _given_folds(settings: KFoldSettings, population: Population) -> Ints:
    folds = population.column(str(settings.fold_column))
    if folds is None:
        raise SettingError("fold_column", "only a table has columns. Remove it, and set folds.")
    return folds


def _check_given_folds(settings: KFoldSettings, population: Population) -> None:
    found = np.count_nonzero(np.bincount(_given_folds(settings, population)))
    check_divisible("fold_column", population.shape)
    if found < 2:
        raise SettingError(
            "fold_column", f"{settings.fold_column!r} has one value. Name a column with at least 2."
        )
    if settings.folds not in (found, KFoldSettings.model_fields["folds"].default):
        raise SettingError(
            "folds", f"{settings.fold_column!r} gives {found:,} folds, not {settings.folds:,}. Remove folds."
        )
