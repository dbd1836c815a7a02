"""The entry point of `runatlas` and `python -m runatlas`."""

import gc

from runatlas.cli import main


def run() -> None:
    """Runs the command, with the garbage collector set for one short process."""
    # Nearly all that we allocate is freed by its reference count, so frequent collections only cost time.
    gc.set_threshold(50_000)
    try:
        main(prog_name="runatlas")
    finally:
        gc.freeze()  # spares the last collection, at exit


if __name__ == "__main__":
    run()
