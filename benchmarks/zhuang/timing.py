"""Measuring by CPU time on one thread, which other work on the machine disturbs little."""

import argparse
import time

from threadpoolctl import threadpool_limits


def timed(function, *args, **options):
    """The call's result, and its CPU seconds."""
    started = time.process_time()
    return function(*args, **options), time.process_time() - started


def run_part(description, **parts):
    """Call the function that the command line names, with the numbers that follow the name."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("sizes", type=int, nargs="*", default=[])
    arguments = parser.parse_args()
    with threadpool_limits(1):
        parts[arguments.part](*arguments.sizes)
