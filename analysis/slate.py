"""Chooses which kinds of stored persona make up a slate."""

import random
from collections.abc import Mapping

Profile = frozenset[str]  # the demographics that a persona belongs to


def matched(
    stock: Mapping[Profile, int], baseline: Mapping[str, float], size: int, seed: int
) -> list[Profile]:
    """Profiles, no more of each than is in stock, whose shares come closest to the baseline's."""
    # Every reachable tally of groups, with one way to reach it. Ties go to the seed.
    groups = sorted(baseline)
    profiles = sorted(stock, key=sorted)
    random.Random(seed).shuffle(profiles)
    ways: dict[tuple[int, ...], list[Profile]] = {(0,) * (len(groups) + 1): []}
    for profile in sorted(profiles, key=lambda profile: len(profile - {"women"}) != 1):  # one race first
        step = (1, *(group in profile for group in groups))
        for tally, way in list(ways.items()):
            for times in range(1, min(stock[profile], size - tally[0]) + 1):
                reached = tuple(have + times * more for have, more in zip(tally, step, strict=True))
                ways.setdefault(reached, way + [profile] * times)

    def distance(tally: tuple[int, ...]) -> tuple[int, float]:
        counts = zip(tally[1:], groups, strict=True)
        return -tally[0], sum((count - tally[0] * baseline[group]) ** 2 for count, group in counts)

    return ways[min(ways, key=distance)]
