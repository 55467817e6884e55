"""Whether the hot loops vectorize, by the code that LLVM makes of them."""

import re

import numba
import numpy as np

from lcfit.numerics.jit import OPTIONS
from lcfit.numerics.models import MODELS
from lcfit.numerics.search import bank, partition, polish, refine, scan


def lanes():
    """For each hot loop: the widest vector in its arithmetic, as LLVM's type."""
    shapes = bank.even_bank(MODELS["power4"], 50, 500)
    doubles, singles, tile = np.ones(1), np.ones(1, np.float32), np.ones((1, 1), np.float32)
    three = (1.0, 1.0, 1.0)
    loops = {
        "Scan of all windows": (scan._scan_across_starts, shapes, 8, doubles, 50, tile),
        "Scan from one start": (bank._accumulate, tile, singles, 0, 1, singles),
        "Forward program": (partition._push, tile, singles, singles),
        "Backward program": (partition._pull, tile, singles, singles),
        "Program on the shortlist": (refine._relax, tile, tile),
        "Polish": (polish._measure, doubles, doubles, three, three, 0.0, np.ones((3, 1))),
    }
    found = {}
    for name, (function, *arguments) in loops.items():
        compiled = numba.njit(function, **OPTIONS)
        compiled.compile(tuple(map(numba.typeof, arguments)))
        code = compiled.inspect_llvm(compiled.signatures[0])
        vectors = re.findall(r"= fadd [a-z ]*<(\d+) x (float|double)>", code)
        found[name] = " × ".join(max(vectors, key=lambda v: int(v[0]), default=("1", "scalar")))
    return found
