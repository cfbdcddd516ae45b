"""Which columns are the target, the inputs, the groups and the folds."""

from dataclasses import dataclass, replace

import numpy as np

from riskcurve.plugin import InputError, SettingError
from riskcurve_plugins.sources.table.columns import Column
from riskcurve_plugins.sources.table.settings import TableSettings
from riskcurve_plugins.sources.table.sheet import Sheet
from riskcurve_plugins.sources.table.words import counted, listed, quote


@dataclass(frozen=True)
class Roles:
    target: Column
    inputs: list[Column]
    group: Column | None
    reserved: dict[str, Column]
    notes: list[str]

    @property
    def used(self) -> list[Column]:
        return [self.target, *self.inputs, *filter(None, [self.group]), *self.reserved.values()]


def assign_roles(sheet: Sheet, settings: TableSettings, reserved: tuple[str, ...]) -> Roles:
    if settings.columns is not None and settings.drop is not None:
        raise SettingError("drop", "cannot be used with `columns`. Keep one of the two.")
    target = sheet.find(settings.target, "target")
    group = None if settings.group_column is None else sheet.find(settings.group_column, "group_column")
    if group is target:
        raise SettingError("group_column", f"{quote(target.name)} is the target. Name another column.")
    roles = Roles(target, [], group, {name: sheet.find(name, None) for name in reserved}, [])
    taken = {column.name for column in roles.used}
    if settings.columns is None:
        taken.update(sheet.find(name, "drop").name for name in settings.drop or ())
        inputs = _default_inputs(sheet, [c for c in sheet.columns if c.name not in taken], roles.notes)
    else:
        named = {(column := sheet.find(name, "columns")).name: column for name in settings.columns}
        if target.name in named:
            raise SettingError("columns", f"{quote(target.name)} is the target, so it cannot be an input.")
        inputs = [column for name, column in named.items() if name not in taken]
    for column in inputs if settings.task == "classification" else [target, *inputs]:
        if column.problem:
            raise InputError(column.problem)
    if not inputs:
        fix = "Name the inputs in `columns`."
        raise InputError(" ".join([f"{sheet.label} has no column to predict from.", *roles.notes, fix]))
    return replace(roles, inputs=inputs)


def _default_inputs(sheet: Sheet, columns: list[Column], notes: list[str]) -> list[Column]:
    inputs, identifiers, empty = [], [], []
    for column in columns:
        filled = np.count_nonzero(~np.isnan(column.values))
        # A few cells under no name are remarks in the margin.
        if not filled or (column.name in sheet.unnamed and 2 * filled < len(sheet.rows)):
            empty.append(quote(column.name))
        elif sheet.is_identifier(column):
            identifiers.append(quote(column.name))
        else:
            inputs.append(column)
    if identifiers:
        notes.append(f"Left out {counted(len(identifiers), 'identifier')}: {listed(identifiers)}.")
    if empty:
        notes.append(f"Left out {counted(len(empty), 'empty column')}: {listed(empty)}.")
    for column in filter(sheet.is_named_id, inputs):
        notes.append(
            f"{quote(column.name)} is an input, since its values repeat. "
            "If its rows belong together, make it the `group_column`."
        )
    return inputs
