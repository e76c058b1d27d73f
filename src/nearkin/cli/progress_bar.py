"""A progress bar on standard error, which leaves no trace."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from nearkin.jobs.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a function that shows the current stage, with a pulsing bar if its end is unknown."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:

        def draw(stage: str, done: float | None) -> None:
            for task in display.tasks:
                if task.description != stage:
                    display.remove_task(task.id)
            task_id = display.task_ids[0] if display.tasks else display.add_task(stage, total=None)
            if done is not None:
                display.update(task_id, total=1, completed=done)

        yield draw
