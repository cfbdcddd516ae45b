"""What a run says on standard error while it works."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def compile_notice() -> Iterator[None]:
    """Explains the wait, once, if Numba compiles a kernel and does not just load it from its cache."""
    from numba.core import event

    said = threading.Lock()

    class Notice(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            if said.acquire(blocking=False):
                print("Compiling the kernels that this study needs. Later runs reuse them.", file=sys.stderr)

        def on_end(self, _: Any) -> None:
            """Numba requires this method."""

    with event.install_listener("numba:compile", Notice()):
        yield


@contextlib.contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.completed:,} of {task.total:,} replicates"),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, refresh_per_second=5) as bar:
        task = bar.add_task("", total=total, start=False)

        def update(done: int) -> None:
            if not bar.tasks[0].started:
                # Work that an earlier run did must not count towards this one's speed.
                bar.reset(task, completed=done)
            bar.update(task, completed=done)

        yield update
