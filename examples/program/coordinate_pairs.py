#!/usr/bin/env python3
"""A whole C-SVC solver with the RBF kernel, which needs nothing but Python itself.

Usage: coordinate_pairs.py TRAIN ANSWER C GAMMA TOLERANCE
"""

import math
import sys
import time
from pathlib import Path

train, answer = map(Path, sys.argv[1:3])
C, gamma, tolerance = map(float, sys.argv[3:])

y, rows = [], []
for label, *entries in map(str.split, train.read_text().splitlines()):
    y.append(float(label))
    rows.append({column: float(value) for column, value in (e.split(":") for e in entries)})

began, everyone = time.perf_counter(), range(len(y))
K = [
    [math.exp(-gamma * sum((a.get(c, 0) - b.get(c, 0)) ** 2 for c in sorted(a | b))) for b in rows]
    for a in rows
]
# β = yα moves weight between the pair of rows that most violates optimality.
beta, gain, steps = [0.0] * len(y), list(y), 0
low, high = [min(C * sign, 0) for sign in y], [max(C * sign, 0) for sign in y]
while True:
    i = max((k for k in everyone if beta[k] < high[k]), key=gain.__getitem__)
    j = min((k for k in everyone if beta[k] > low[k]), key=gain.__getitem__)
    if gain[i] - gain[j] <= max(tolerance, 1e-13):
        break
    free = (gain[i] - gain[j]) / max(2 - 2 * K[i][j], 1e-12)
    length = min(free, high[i] - beta[i], beta[j] - low[j])
    beta[i] += length
    beta[j] -= length
    gain = [g - length * (a - b) for g, a, b in zip(gain, K[i], K[j], strict=True)]
    steps += 1

print(f"time: {time.perf_counter() - began:.6f}\niterations: {steps}")
answer.write_text("".join(f"{abs(weight)!r}\n" for weight in beta))
