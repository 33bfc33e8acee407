"""Finds the package's native files, and starts its ckProfiler. This needs no PyTorch."""

import os
import signal
import sys
from pathlib import Path

EMULATOR_FOLDER = Path(__file__).parent / "emu"
GPU_FOLDER = Path(__file__).parent / "gpu"

# The package has one ckProfiler, so the tables that it writes are for this folder's library.
PROFILER_FOLDER = GPU_FOLDER if GPU_FOLDER.is_dir() else EMULATOR_FOLDER
PROFILER = PROFILER_FOLDER / "bin" / "ckProfiler"


def main() -> None:
    # Python ignores these signals, and the program that replaces it would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PROFILER, [str(PROFILER), *sys.argv[1:]])
