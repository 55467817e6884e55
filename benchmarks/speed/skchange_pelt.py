"""A script for any Python that has skchange. Its arguments and output are those of cpt_reg.R."""

import sys
import time


def main(path, sigma, shortest, penalty):
    try:
        import numpy as np
        from skchange.detectors import PELT
        from skchange.interval_scorers import LinearTrendCost
    except ImportError:
        sys.exit(3)
    curves = np.loadtxt(path, delimiter=",") / float(sigma)
    logs = np.log(np.arange(1, curves.shape[1] + 1))
    search = PELT(LinearTrendCost(time_col=0), float(penalty), min_segment_length=int(shortest))

    def count(scores):
        return 1 + len(search.fit_predict(np.c_[logs, scores]))

    count(curves[0])  # compiles
    began = time.process_time()
    counts = [count(scores) for scores in curves]
    print((time.process_time() - began) / len(curves), *counts)


if __name__ == "__main__":
    main(*sys.argv[1:])
