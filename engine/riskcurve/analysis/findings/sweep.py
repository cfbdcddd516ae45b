"""How the answers vary over the cells, in a few sentences however many cells there are."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from riskcurve.analysis import wording
from riskcurve.analysis.axes import spread
from riskcurve.analysis.findings.finding import Finding, numbers
from riskcurve.analysis.findings.standing import Standing, best_of

_MOST_CELLS = 200
_MOST_VALUES = 10**7  # read for these sentences
_MOST_NAMED = 4  # cells: beyond this they are counted


def across_cells(ranked: Sequence[Standing]) -> Iterator[Finding]:
    """Which model leads elsewhere, and where this cell's leader is best elsewhere."""
    leader, result = ranked[0], ranked[0].result
    started = np.flatnonzero(result.done)
    limit = min(_MOST_CELLS, max(2, _MOST_VALUES // sum(each.model.candidates.size for each in ranked)))
    cells = list(map(result.cells.point, started[spread(len(started), limit)]))
    table = [[best_of(result, each.model, leader.by, cell) for each in ranked] for cell in cells]
    own = [row[0] for row in table if row[0]]
    if len(own) < 2:
        return
    where = f"{len(own):,} cells" if len(cells) == len(started) else f"{len(own):,} cells sampled"
    if len(ranked) > 1:
        leaders = [min(filter(None, row), key=lambda each: each.value) for row in table if row[0]]
        yield _tell("The leader is", [each.model.name for each in leaders], leaders, where)
    if leader.model.candidates.size > 1:
        answers = [wording.settings(each.candidate) for each in own]
        yield _tell(f"{leader.model.name} is best at", answers, own, where, leader.model.name)


def _tell(
    opening: str, answers: list[str], found: Sequence[Standing], where: str, model: str | None = None
) -> Finding:
    counts = Counter(answers).most_common()
    if len(counts) == 1:
        text = f"{answers[0]} in all {where}"
    elif len(answers) <= _MOST_NAMED:
        cells = (wording.settings(each.result.cells.labels(each.cell)) for each in found)
        text = "; ".join(f"{answer} for {cell}" for answer, cell in zip(answers, cells, strict=True))
    else:
        shares = [f"{answer} ({wording.count(count, 'cell')})" for answer, count in counts[:3]]
        if rest := sum(count for _, count in counts[3:]):
            shares.append(f"others ({wording.count(rest, 'cell')})")
        text = f"{' or '.join(shares)}, out of {where}"
    evidence = numbers(cells=len(answers), commonest_share=counts[0][1] / len(answers))
    return Finding(
        "sweep", "same" if len(counts) == 1 else "varies", f"{opening} {text}.", model, evidence=evidence
    )
