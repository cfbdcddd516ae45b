"""Decides which of a sheet's rows and columns are used and how, and says so in notes."""

import numpy as np

from riskcurve.plugin import Array, Bools, Floats, InputError, Ints, SettingError
from riskcurve_plugins.sources.table.coding import InputCoding, classes_of, places_in, targets
from riskcurve_plugins.sources.table.columns import Column, levels_in
from riskcurve_plugins.sources.table.groups import Groups
from riskcurve_plugins.sources.table.roles import assign_roles
from riskcurve_plugins.sources.table.settings import TableSettings
from riskcurve_plugins.sources.table.sheet import Sheet, count_repeats, hash_rows
from riskcurve_plugins.sources.table.words import counted, listed, quote


class Preparation:
    def __init__(
        self, sheet: Sheet, test: Sheet | None, settings: TableSettings, reserved: tuple[str, ...]
    ) -> None:
        self.label = sheet.label
        self._sheet = sheet
        self.roles = roles = assign_roles(sheet, settings, reserved)
        self.notes = [*sheet.notes, *roles.notes, *(column.note for column in roles.used if column.note)]
        self.rows = rows = self._complete_rows(sheet, roles.used)
        self.classes = tuple(classes_of(sheet.label, roles.target, rows, settings.task))
        self.coding = InputCoding(sheet.label, roles.inputs, rows)
        self._joins_copies = settings.duplicates == "group" and not sheet.is_mostly_repeats
        self.groups = self._find_groups(settings)
        self.reserved = {name: levels_in(column, rows)[1] for name, column in roles.reserved.items()}
        self.y = targets(roles.target, rows, self.classes)
        self.notes.insert(0, self._summary())
        self.test = None if test is None else self._code_test(test)

    def _summary(self) -> str:
        task = f"classification into {len(self.classes)} classes" if self.classes else "regression"
        size = f"{counted(len(self.y), 'row')} and {counted(len(self.coding.names), 'input')}"
        if len(self.coding.names) != len(self.roles.inputs):
            size += f" (from {counted(len(self.roles.inputs), 'column')})"
        return f"Read {self.label}: {size}, to predict {quote(self.roles.target.name)} by {task}."

    def _complete_rows(self, sheet: Sheet, columns: list[Column]) -> Ints:
        incomplete = np.zeros(len(sheet.rows), bool)
        gaps = {}
        for column in columns:
            missing = np.isnan(column.values)
            incomplete |= missing
            gaps[column.name] = np.count_nonzero(missing)
        worst = sorted(filter(gaps.get, gaps), key=lambda name: -gaps[name])
        where = listed([f"{gaps[name]:,} in {quote(name)}" for name in worst])
        if incomplete.all():
            raise InputError(f"Every row of {sheet.label} has a missing value: {where}. Use fewer columns.")
        if incomplete.any():
            count = counted(int(incomplete.sum()), "row")
            self.notes.append(f"Left out {count} of {sheet.label} with a missing value: {where}.")
        return np.flatnonzero(~incomplete)

    def _find_groups(self, settings: TableSettings) -> Groups:
        rows = self.rows
        if column := self.roles.group:
            # Identical rows agree in this column too, so they need nothing more.
            groups = Groups.by(column.values[rows])
            self.notes.append(
                f"Kept each of {counted(groups.count, 'group')} in {quote(column.name)} together."
            )
            return groups
        if not self._joins_copies or not self._sheet.repeats:
            if settings.duplicates == "group" and self._sheet.is_mostly_repeats:
                self.notes.append("Most rows are repeats, so identical rows count as separate observations.")
            return Groups(np.arange(len(rows)))
        groups = Groups.by(self._sheet.row_hashes[rows])
        if copies := len(rows) - groups.count:
            self.notes.append(
                f"Found {counted(copies, 'duplicate row')}. Identical rows stay together in every split, "
                f"which leaves {counted(groups.count, 'group')}."
            )
        return groups

    def _code_test(self, test: Sheet) -> tuple[Floats, Floats]:
        self.notes += [f"{test.label}: {note}" for note in test.notes]
        target, *inputs = (_counterpart(test, c) for c in (self.roles.target, *self.roles.inputs))
        for column in (target, *inputs):
            if column.problem:
                raise InputError(column.problem)
        rows = self._complete_rows(test, [target, *inputs])
        rows = rows[~self._leaking(test, rows)]
        y = targets(target, rows, self.classes)
        if (self.classes or target.levels is not None) and (y < 0).any():
            row = rows[np.argmax(y < 0)]
            raise InputError(
                f"{test.label}, row {test.rows[row]}, column {quote(target.name)}: "
                f"{quote(target.cells.text(row))} is not a class of {self.label}. "
                "Correct it, or remove the row."
            )
        for column, levels in zip(inputs, self.coding.levels, strict=True):
            if levels is not None and len(new := rows[places_in(column, rows, levels) < 0]):
                labels = listed([quote(label) for label in levels_in(column, new)[0]])
                self.notes.append(
                    f"{quote(column.name)} is coded as zeros in {counted(len(new), 'test row')} "
                    f"whose level {self.label} lacks: {labels}."
                )
        self.notes.append(f"Testing on {counted(len(rows), 'row')} of {test.label}.")
        return self.coding.matrix(test.label, inputs, rows), y

    def _leaking(self, test: Sheet, rows: Ints) -> Bools:
        """The test rows whose group is in the training table."""
        group = self.roles.group
        if group and test.has(group.name):
            kin = f"share their {quote(group.name)} with"
            return self._matching(test, rows, [group], kin, "Split the tables by group")
        if group:
            self.notes.append(f"{test.label} has no {quote(group.name)}, so its groups are taken to be new.")
        shared = [column for column in self._sheet.content if test.has(column.name)]
        # The test table may lack the very columns that tell rows apart.
        if not self._joins_copies or 2 * count_repeats(self._hashes(shared)) > len(self.rows):
            return np.zeros(len(rows), bool)
        return self._matching(test, rows, shared, "are copies of", 'Set duplicates = "separate" to keep them')

    def _matching(self, test: Sheet, rows: Ints, columns: list[Column], kin: str, fix: str) -> Bools:
        theirs = hash_rows((_counterpart(test, column) for column in columns), len(test.rows))
        matching = np.isin(theirs[rows], self._hashes(columns))
        if matching.all():
            raise SettingError("test_path", f"all rows of {test.label} {kin} training rows. {fix}.")
        if matching.any():
            self.notes.append(f"Left out the test rows that {kin} training rows: {matching.sum():,}.")
        return matching

    def _hashes(self, columns: list[Column]) -> Array:
        return hash_rows(columns, len(self._sheet.rows))[self.rows]


def _counterpart(test: Sheet, column: Column) -> Column:
    return test.reader.read(column.name, test.find(column.name, "test_path").cells, like=column)
