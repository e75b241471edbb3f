"""Commands in processes of their own, forked from one that has imported the libraries already."""

import multiprocessing
import os
import pkgutil
import sys
from itertools import count
from pathlib import Path

_PRELOADED = [
    "fewtag.cli",
    "fewtag.collection",
    "fewtag.encode.classical.picsom",
    "sklearn.cluster",
]


def start(arguments, hinder=None):
    """`hinder` is called in the child first. What the command says goes to `said.txt`."""
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    context.set_forkserver_preload(_PRELOADED)
    child = context.Process(target=_run, args=(arguments, hinder, Path.cwd(), dict(os.environ)))
    child.start()
    return child


def skip_tuning(patch=setattr):
    from fewtag.learn.model import fitting

    patch(fitting, "make_splits", lambda *_: [])


def status_of(child):
    child.join(300)
    return child.exitcode


def kill_at(owner, name, call):
    """Kill this process outright at the nth call of a function, wherever that call leads."""
    owner, calls = pkgutil.resolve_name(owner), count(1)
    original = getattr(owner, name)

    def fatal(*arguments, **options):
        if next(calls) == call:
            os.kill(os.getpid(), 9)
        return original(*arguments, **options)

    setattr(owner, name, fatal)


def limit_files_to(size):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def _run(arguments, hinder, folder, environment):
    from fewtag.cli import main
    from fewtag.index import encoding, pool
    from fewtag.index.reading import process_files

    def run_tasks(job, tasks, **_options):
        yield from (process_files(job, batch) for batch in pool._batched(tasks))

    skip_tuning()
    os.chdir(folder)
    os.environ.update(environment)
    encoding.run_tasks, sys.argv = run_tasks, ["fewtag", *arguments]
    with Path("said.txt").open("w") as said:
        os.dup2(said.fileno(), 2)
    if hinder:
        hinder()
    main()
