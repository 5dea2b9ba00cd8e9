"""`osu-lab compare` as a user would write it with SciPy: lab-scipy.py RESAMPLES BASELINE CANDIDATE."""

import re
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

ROW = re.compile(r"^(\d+)\s+(\d+\.\d+)\s*$")


def read(folder: str) -> dict[int, list[float]]:
    values = defaultdict(list)
    for path in sorted(Path(folder).iterdir()):
        for line in path.read_text().splitlines():
            if row := ROW.match(line):
                values[int(row[1])].append(float(row[2]))
    return values


def ratio(baseline: Any, candidate: Any, axis: int = -1) -> Any:
    return np.median(candidate, axis=axis) / np.median(baseline, axis=axis)


def main() -> None:
    start = time.perf_counter()
    baseline, candidate = read(sys.argv[2]), read(sys.argv[3])
    print(f"{time.perf_counter() - start:.3f}", file=sys.stderr)

    sizes = sorted(baseline)
    p_values = {size: float(stats.mannwhitneyu(baseline[size], candidate[size]).pvalue) for size in sizes}
    adjusted, highest = {}, 0.0
    for step, size in enumerate(sorted(sizes, key=lambda size: p_values[size])):
        adjusted[size] = highest = min(1.0, max(highest, p_values[size] * (len(sizes) - step)))

    print("size,ratio,ratio_low,ratio_high,p_value,p_adjusted")
    for size in sizes:
        samples = (baseline[size], candidate[size])
        interval = stats.bootstrap(
            samples, ratio, n_resamples=int(sys.argv[1]), batch=100, method="percentile", rng=1
        ).confidence_interval
        print(size, ratio(*samples), interval.low, interval.high, p_values[size], adjusted[size], sep=",")


main()
