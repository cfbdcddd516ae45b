"""What cannot be trusted."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from riskcurve.analysis import wording
from riskcurve.analysis.findings.finding import Finding, numbers
from riskcurve.analysis.findings.standing import Standing
from riskcurve.analysis.picks import find
from riskcurve.analysis.result import StoredResult
from riskcurve.analysis.stored import RISK, StoredModel
from riskcurve.store.format import FAILED, MESSAGE, StopReason

_FEW_REPLICATES = 30  # below this, a simulation's error bars are themselves unsure
_ROUGH = 0.1  # a Monte Carlo error above this share of the figure calls for more replicates
_TROUBLES = {FAILED: "failed", "unconverged": "did not converge"}


def about_the_run(result: StoredResult) -> Iterator[Finding]:
    """Over the whole slice, and not only the cell that the findings are for."""
    if unfinished := int((result.reasons == StopReason.UNFINISHED).sum()):
        cells = f" in {unfinished:,} of {result.cells.size:,} cells" * (result.cells.size > 1)
        state = "so these figures may still move" if result.done.any() else "and has nothing to show yet"
        sentence = f"The run is unfinished{cells}, {state}. If it has stopped, the same command resumes it."
        yield Finding("caution", "unfinished", sentence, evidence=numbers(cells=unfinished))
    for model in result.models:
        yield from filter(None, (_trouble(model, kind) for kind in _TROUBLES))


def _trouble(model: StoredModel, kind: str) -> Finding | None:
    if kind not in model.group:
        return None
    shares = model.view(kind).read()
    if not (affected := shares[shares > 0]).size:
        return None
    where = wording.count(affected.size, "candidate") + " over all cells" * (model.cells.size > 1)
    sentence = (
        f"In {model.name}, up to {wording.percent(affected.max())} of fits {_TROUBLES[kind]}, for {where}"
    )
    message = model.group[kind].attrs.get(MESSAGE, b"").decode(errors="replace")
    evidence = numbers(candidates=affected.size, largest_share=affected.max())
    sentence += f": {message}" if message else "."
    return Finding("caution", kind, sentence, model.name, evidence=evidence)


def about_the_answers(featured: Sequence[Standing]) -> Iterator[Finding]:
    for leader in featured[:1]:
        yield from filter(None, [_few_replicates(leader)])
        yield from _on_a_table(leader) if leader.result.finite_data else ()
    for standing in featured:
        yield from filter(None, [_heavy_tails(standing), _edge(standing)])


def _few_replicates(leader: Standing) -> Finding | None:
    result, done = leader.result, int(leader.result.done[leader.cell])
    noise = leader.monte_carlo_se
    if result.finite_data:
        few = noise > leader.se / math.sqrt(2) or (done == 1 and result.setting("n", leader.cell) is not None)
    else:
        rough = noise > _ROUGH * abs(leader.value) and not (leader.heavy_tail or leader.exact)
        few = done < _FEW_REPLICATES or rough
    if not few:
        return None
    sentence = (
        f"With only {wording.count(done, 'replicate')}, chance still moves these figures, and may decide "
        "their order. Run again with a larger --replicates; the work done is kept."
    )
    return leader.finding("caution", "few_replicates", sentence, replicates=done, monte_carlo_se=noise)


def _heavy_tails(standing: Standing) -> Finding | None:
    heavy = int(np.sum(standing.model.read(standing.by.beside("heavy_tail"), standing.cell) == 1))
    if not heavy:
        return None
    name, size = standing.model.name, standing.model.candidates.size
    which = name if size == 1 else f"{heavy:,} of the {size:,} candidates of {name}"
    which += ", the best among them" * (standing.heavy_tail and size > 1)
    sentence = f"A few wild fits rule the mean {standing.measure} of {which}."
    sentence += " Go by the median there." * (standing.by == RISK)
    return standing.finding("caution", "heavy_tail", sentence, candidates=heavy)


def _edge(standing: Standing) -> Finding | None:
    picks = find(standing.model, standing.by, standing.cell)
    if picks is None or not picks.edges:
        return None
    ends = wording.listed([f"the {edge.end} {edge.axis}" for edge in picks.edges])
    sentence = f"The best of {standing.model.name} lies on the edge of its grid, at {ends}. Try a wider grid."
    return standing.finding("caution", "edge", sentence)


def _on_a_table(leader: Standing) -> Iterator[Finding]:
    models = leader.result.models
    if sum(model.candidates.size for model in models) == 1:
        return
    if leader.by.name == "error":
        sentence = (
            f"The lowest {leader.measure} is optimistic, since it was chosen for being lowest. Set n, at "
            "about 80% of the rows, for an estimate that the choosing does not bias."
        )
        yield Finding("caution", "optimistic", sentence)
    elif leader.by == RISK and any(model.estimates for model in models):
        sentence = "On a table, regret is biased upward: noise in the test rows flatters the best candidate."
        yield Finding("caution", "regret_bias", sentence)
