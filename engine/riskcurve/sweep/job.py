"""A plan as another process gets it: by name and value, since functions would be compiled again."""

import functools
import importlib
import tempfile
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
from threadpoolctl import threadpool_limits

from riskcurve.errors import InputError
from riskcurve.evaluation.plan import Plan
from riskcurve.store.identity import differences
from riskcurve.study.load import build_study
from riskcurve.sweep.memory import keep_freed_memory
from riskcurve.sweep.workers import Outcome, Span, run_task

Place: TypeAlias = tuple[int, int, int]  # a block's cell, start and stop

_NEVER = threading.Event()
_OPENING = threading.Lock()


@dataclass(frozen=True)
class _Contents:
    raw: dict[str, Any]
    folder: Path
    plugins: Mapping[str, type]
    files: Mapping[str, bytes]  # by their names in the study
    attributes: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    contents: bytes

    @staticmethod
    def of(plan: Plan, *, with_files: bool) -> "Job":
        study = plan.study
        files = {name: path.read_bytes() for name, path in plan.files.items() if with_files}
        try:
            contents = _Contents(study.raw, study.folder, study.plugins, files, plan.layout.attributes)
            return Job(uuid.uuid4().hex, cloudpickle.dumps(contents))
        except (TypeError, cloudpickle.pickle.PicklingError) as error:
            raise InputError(f"the study cannot be sent to workers ({error}). Use threads=1.") from error

    def __hash__(self) -> int:
        return hash(self.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and other.name == self.name


def places_of(spans: Sequence[Span]) -> list[Place]:
    return [(span.index, span.start, span.stop) for span in spans]


def run_places(job: Job, places: Sequence[Place]) -> Outcome:
    """What a worker runs."""
    with _OPENING:
        plan, _ = _open(job)
    return run_task([Span(index, plan.cell(index), start, stop) for index, start, stop in places], _NEVER)


@functools.lru_cache(maxsize=2)
def _open(job: Job) -> tuple[Plan, object]:
    """The plan, and the folder of its files, which lasts as long as the cache holds it."""
    contents: _Contents = cloudpickle.loads(job.contents)
    folder = tempfile.TemporaryDirectory(prefix="riskcurve-")
    copies = {
        name: Path(folder.name, f"{number}-{Path(name).name}") for number, name in enumerate(contents.files)
    }
    for name, path in copies.items():
        path.write_bytes(contents.files[name])
    try:
        plan = Plan(build_study(contents.raw, contents.folder, contents.plugins), copies)
    except InputError as error:
        raise InputError(f"a worker cannot run this study: {error}") from None
    compared = [name for name in contents.attributes if name not in ("study", "notes")]
    theirs, ours = (
        {name: own.get(name) for name in compared} for own in (plan.layout.attributes, contents.attributes)
    )
    if found := "; ".join(differences(theirs, ours)):
        raise InputError(f"a worker would give other numbers: {found}. Give every worker the same versions.")
    hold_libraries_to_one_thread()
    keep_freed_memory()
    return plan, folder


def hold_libraries_to_one_thread() -> threadpool_limits:
    """The sweep has its own threads, and a BLAS's sums depend on how many it uses."""
    # SciPy has a BLAS of its own, and only one that is loaded can be limited.
    importlib.import_module("scipy.linalg")
    return threadpool_limits(1)
