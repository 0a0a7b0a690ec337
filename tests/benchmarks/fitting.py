"""Fits `find`'s weights to explained results, and scores other weights on them without asking the engine again."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

PLAIN = {"words": 5.0, "meaning": 6.0}
"""BM25 plus vectors, in the proportion that fits these sets best. Fitted weights are drawn toward it."""
_PULL = 1e-3
_NEWTON_STEPS = (0.3, 0.3, 0.3, 0.5, 1, 1, 1, 1)


@dataclass
class Pool:
    """One question's candidates, with a row of unweighted signals for each."""

    lane: str
    keys: list
    signals: np.ndarray
    evidence: set

    @classmethod
    def of(cls, asked, page, weights):
        parts = np.array([[entry.explain[name] for name in weights] for entry in page.srs])
        return cls(asked.lane, [entry.key for entry in page.srs], parts / list(weights.values()), asked.evidence)


def score(pools, weights, measure):
    vector = np.array(list(weights.values()))
    return fmean(measure([p.keys[at] for at in np.argsort(-p.signals @ vector)[:10]], p.evidence) for p in pools)


def fit(shares, names):
    """Makes the evidence likeliest under a softmax of the scores. `shares` pairs each set's pools with its weight."""
    plain = np.array([PLAIN.get(name, 0.0) for name in names])
    cases = [
        (pool.signals, np.array([key in pool.evidence for key in pool.keys]) * share / len(pools) / len(pool.evidence))
        for pools, share in shares
        for pool in pools
    ]
    weights = plain.copy()
    for step in _NEWTON_STEPS:
        slope, curve = _PULL * (weights - plain), _PULL * np.eye(len(names))
        for signals, wanted in cases:
            scores = signals @ weights
            odds = np.exp(scores - scores.max())
            odds /= odds.sum()
            centred = signals - odds @ signals
            slope -= wanted @ centred
            curve += wanted.sum() * (centred.T * odds) @ centred
        weights -= step * np.linalg.solve(curve, slope)
    return dict(zip(names, weights.tolist(), strict=True))
