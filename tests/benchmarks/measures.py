"""Measures of a ranked list of keys against the set that should be in it."""

import math


def recall(keys, evidence):
    return len(evidence.intersection(keys[:10])) / len(evidence)


def ndcg(keys, evidence):
    gained = sum(1 / math.log2(rank + 2) for rank, key in enumerate(keys[:10]) if key in evidence)
    return gained / sum(1 / math.log2(rank + 2) for rank in range(min(10, len(evidence))))


def first(keys, evidence):
    return keys[0] in evidence
