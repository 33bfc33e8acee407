"""Runs a script so that a write that fails is an error, with one line that names the cause."""

import errno
import os
import sys
from collections.abc import Callable


def run(main: Callable[[], int]) -> None:
    try:
        # Python drops whatever is printed to a closed standard output.
        if sys.stdout is None:
            raise OSError(errno.EBADF, "standard output is closed")
        # argparse hides a failed write of its help, so that text must wait in a buffer.
        sys.stdout = os.fdopen(sys.stdout.fileno(), "w", closefd=False)
        try:
            sys.exit(main())
        finally:
            sys.stdout.flush()
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(2)  # An ordinary exit would try the write again.
