"""Divide rows between training and testing, with related rows on one side."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError
from latentia.core.validation import Seed, check_float, check_random_state
from latentia.text import duplicates
from latentia.text.words.tokens import Tokens

MIN_GROUPS = 10  # of duplicates, for a split that keeps each whole


def split_rows(
    n_rows: int,
    test_size: float,
    random_state: Seed,
    groups: Integers | None = None,
    min_groups: int = MIN_GROUPS,
) -> tuple[Integers, Integers]:
    """Return the rows to train on and the rows to hold out. Rows of one group stay together."""
    n_test = test_size
    if not isinstance(test_size, Integral):
        n_test = math.ceil(round(check_float("test_size", test_size, 0, 1) * n_rows, 6))
    if not 0 < n_test < n_rows:
        raise LatentiaError(
            f"A test_size of {test_size} leaves one part of {n_rows} documents empty. "
            "Give a share between 0 and 1, or more documents."
        )
    ranks = check_random_state(random_state).permutation(n_rows)
    held_out = ranks < n_test
    if groups is not None and (n_groups := len(np.unique(groups))) < n_rows:
        if n_groups >= min_groups:
            held_out = _whole_groups(groups, ranks, int(n_test))
        else:
            progress.remark(
                f"The {n_rows:,} documents are copies of only {n_groups}, so the same ones are on "
                "both sides of the split, and held-out figures flatter the model."
            )
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def split_documents(
    groups: Integers, owners: Integers | None, test_size: float, random_state: Seed
) -> tuple[Integers, Integers]:
    """Split rows in their groups. ``owners`` are given for passages, and number their documents."""
    if owners is None:
        return split_rows(len(groups), test_size, random_state, groups)
    if len({*owners}) == 1:
        raise LatentiaError("The passages are all of one document, so none can be held out.")
    groups = owners if len({*groups}) == 1 else groups
    return split_rows(len(groups), test_size, random_state, groups, min_groups=2)


def _whole_groups(groups: Integers, ranks: Integers, n_test: int) -> Any:
    """Mark the rows of groups, taken by their first rows' ranks for as long as they fit."""
    _, firsts, which, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    taken = np.zeros(len(sizes), bool)
    room = n_test
    for group in np.argsort(ranks[firsts]).tolist():
        if sizes[group] <= room:
            taken[group], room = True, room - sizes[group]
    taken[sizes.argmin()] |= not taken.any()
    return taken[which]


def passage_groups(tokens: Tokens, owners: Integers) -> Integers:
    """Group the passages of one document, of duplicate documents, and those that are duplicates."""
    # Near duplicates may be cut in other places, so the whole documents are compared too.
    order = np.argsort(owners, kind="stable")
    ordered = tokens.take(order)
    wholes, firsts = np.unique(owners[order], return_index=True)
    whole = Tokens(tokens.words, ordered.ids, ordered.starts[np.append(firsts, len(owners))])
    places = np.searchsorted(wholes, owners)
    by_document = order[firsts[duplicates.of_tokens(whole).groups[places]]]
    both = duplicates.linked(by_document, duplicates.of_tokens(tokens).groups)
    # Boilerplate can chain most documents together, and then nothing could be held out.
    return both if 2 * np.bincount(both).max() <= len(both) else by_document
