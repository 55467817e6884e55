"""Whether the hot loops vectorize, by the code that LLVM makes of them."""

import re

import numba
import numpy as np

from lcfit.numerics.jit import OPTIONS
from lcfit.numerics.models import MODELS
from lcfit.numerics.search import bank, partition, paths, polish, rows, scan


def lanes():
    """For each hot loop: the widest vector in its arithmetic, as LLVM's type."""
    shapes = bank.even_bank(MODELS["power4"], 50, 500)
    doubles, singles, tile = np.ones(1), np.ones(1, np.float32), np.ones((1, 1), np.float32)
    three = (1.0, 1.0, 1.0)
    uneven, whole = bank.uneven_bank(MODELS["power4"], 50, 500, 400), np.ones(1, np.int64)
    row = doubles, doubles, whole, doubles, doubles, None, None
    states = paths.States(np.ones((1, 1), np.uintp), whole, tile, tile)
    loops = {
        "Scan of all windows": (scan._even_block, shapes, doubles, doubles, 50, 1.0, tile),
        "Scan from one start": (rows._even_row, shapes, *row),
        "Scan from one start, with gaps": (rows._uneven_row, uneven, *row),
        "Forward program": (partition._push, tile, singles, singles),
        "Backward program": (partition._pull, tile, singles, singles),
        "Program on the shortlist": (paths.relax_forward, states, tile, whole, 50, 2, 0, 1.0),
        "Polish": (polish._measure, doubles, three, three, 0.0, np.ones((4, 1))),
    }
    found = {}
    for name, (function, *arguments) in loops.items():
        compiled = numba.njit(function, **OPTIONS)
        compiled.compile(tuple(map(numba.typeof, arguments)))
        code = compiled.inspect_llvm(compiled.signatures[0])
        vectors = re.findall(r"= fadd [a-z ]*<(\d+) x (float|double)>", code)
        found[name] = " × ".join(max(vectors, key=lambda v: int(v[0]), default=("1", "scalar")))
    return found
