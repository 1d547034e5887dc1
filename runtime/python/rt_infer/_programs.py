"""Starts the programs that the package carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _native
from ._errors import ConversionError

# In an editable install, what was built lies apart from the Python files.
_BUILT = Path(_native.__file__).parent


def path_of(program: str) -> Path:
    return _BUILT / "bin" / program


def require_converter() -> None:
    if not path_of("rt-convert").exists():
        raise ConversionError(
            "this build of rt_infer has no converter, which is a desktop program; convert the "
            "model on a desktop and copy the .rtm file here, since one file serves every CPU"
        )


def environment() -> dict[str, str]:
    """In which the programs, and their libraries in turn, find the libraries beside them."""
    folders = filter(None, [str(_BUILT / "lib"), os.environ.get("LD_LIBRARY_PATH")])
    return {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(folders)}


def _become(program: str) -> NoReturn:
    # Python ignores this signal, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(path_of(program), [program, *sys.argv[1:]], environment())


def rt() -> NoReturn:
    _become("rt")


def rt_convert() -> NoReturn:
    try:
        require_converter()
    except ConversionError as error:
        sys.exit(f"rt-convert: {error}")
    _become("rt-convert")
