"""Prints measured figures beside their targets."""

import sys


def report(*rows):
    """Each row is (name, figure, ">=" or "<=", target). Exits with 1 if a target is missed."""
    print("| Measure | Figure | Target | |\n|---|---|---|---|")
    missed = False
    for name, figure, sense, target in rows:
        met = figure >= target if sense == ">=" else figure <= target
        missed |= not met
        shown = f"{figure:,.0f}" if figure >= 100 else f"{figure:.3f}"
        print(f"| {name} | {shown} | {sense} {round(target, 3):,g} | {'met' if met else 'MISSED'} |")
    if missed:
        sys.exit(1)
