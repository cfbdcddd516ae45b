"""Decides which findings a result gets, and in what order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from riskcurve.analysis import wording
from riskcurve.analysis.axes import Point
from riskcurve.analysis.findings import cautions, ranking
from riskcurve.analysis.findings.baseline import against_baseline, constants
from riskcurve.analysis.findings.finding import Finding
from riskcurve.analysis.findings.fit import extremes, fit
from riskcurve.analysis.findings.more_data import more_data, nothing_to_learn
from riskcurve.analysis.findings.schemes import best_scheme
from riskcurve.analysis.findings.standing import Standing, common_measure, standings
from riskcurve.analysis.findings.sweep import across_cells
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.stored import RISK

_MOST_FEATURED = 3  # models; among more, only the winner is looked into


def conclude(result: StoredResult) -> list[Finding]:
    """The answers for one cell, how they vary over the others, and then the cautions."""
    cell = leading_cell(result)
    by = None if cell is None else common_measure(result, cell)
    if cell is None or by is None:
        return list(cautions.about_the_run(result))
    ranked = standings(result, by, cell)
    if by.name == "score":
        # Scores compare neither between models nor with a loss.
        featured = ranked[:_MOST_FEATURED]
        answers = [ranking.best(each) for each in featured if each.candidate]
    else:
        answers, featured = _answers(ranked)
    if answers and cell:
        place = wording.settings(result.cells.labels(cell))
        opening = re.sub("^(The|Nothing) ", lambda word: word[0].lower(), answers[0].sentence)
        answers[0] = replace(answers[0], sentence=f"With {place}, {opening}")
    return [*answers, *cautions.about_the_run(result), *cautions.about_the_answers(featured)]


def _answers(ranked: list[Standing]) -> tuple[list[Finding], list[Standing]]:
    """The findings, and the models that they look into."""
    baseline, estimate = against_baseline(ranked), ranking.estimate(ranked[0])
    if baseline and baseline.verdict == "nothing" and ranked[0].result.finite_data:
        # A ranking of these models would be a ranking of their luck.
        return list(filter(None, [baseline, estimate, nothing_to_learn(ranked[0])])), []
    rivals = [each for each in ranked if each is ranked[0] or not constants(each).all()]
    featured = rivals if len(ranked) <= _MOST_FEATURED else rivals[:1]
    leader = rivals[0]
    found = [
        ranking.winner(rivals) if len(rivals) > 1 else None,
        ranking.best(leader) if leader.model.candidates.size > 1 else None,
        baseline,
        estimate,
        *_looked_into(featured),
        best_scheme(leader),
        *across_cells(rivals),
    ]
    return list(filter(None, found)), featured


def _looked_into(featured: Sequence[Standing]) -> Iterator[Finding | None]:
    """A model that lost is only summed up, unless it has one candidate: that was put there to be seen."""
    leader = featured[0]
    for standing in featured:
        if standing is not leader and standing.model.candidates.size > 1:
            yield ranking.best(standing)
            continue
        yield fit(standing, leader)
        if len(leader.result.models) == 1:
            yield from extremes(standing, leader)
        yield more_data(standing)


def leading_cell(result: StoredResult) -> Point | None:
    """The first cell with the largest n. Where n takes all of a table, one with test rows comes before it."""
    started = np.flatnonzero(result.done)
    if not started.size:
        return None
    position = result.cells.position("n")
    if position is None or not result.cells.axes[position].numeric:
        return result.cells.point(started[0])
    sizes = result.cells.axes[position].values[np.unravel_index(started, result.cells.shape)[position]]
    cells = [result.cells.point(number) for number in started[np.unique(sizes, return_index=True)[1]][::-1]]
    tested = (
        cell for cell in cells if any(np.isfinite(each.read(RISK, cell)).any() for each in result.models)
    )
    return next(tested, cells[0])
