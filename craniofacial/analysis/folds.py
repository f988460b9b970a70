"""Splitting and shuffling heads by person, with the classes kept in proportion."""

import numpy as np

from craniofacial.arrays import Ints
from craniofacial.lasso.selection import Split


def deal(codes: Ints, people: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Each head's fold: people are shuffled, sorted by their classes, and dealt like cards to `count` folds."""
    person, kinds = _kinds(codes, people)
    order = rng.permutation(len(kinds))
    order = order[np.argsort(kinds[order], kind="stable")]
    folds = np.empty(len(kinds), int)
    folds[order] = np.arange(len(kinds)) % count
    return folds[person]


def splits(folds: Ints) -> list[Split]:
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def fewest_people(codes: Ints, people: Ints) -> int:
    """How many people the smallest class has."""
    return min(len(np.unique(people[codes == code])) for code in range(codes.max() + 1))


def shuffled(codes: Ints, people: Ints, folds: Ints, rng: np.random.Generator) -> Ints:
    """Classes exchanged among the people of each fold; one who has several classes exchanges them among their scans.

    Every fold keeps its numbers of each class, so the shuffled study is exactly as likely as the real one if shape
    says nothing of class.
    """
    _, first, person = np.unique(people, return_index=True, return_inverse=True)
    classes, homes = codes[first], folds[first]
    mixed = np.bincount(person, codes != classes[person]) > 0
    for fold in np.unique(folds):
        members = (homes == fold) & ~mixed
        classes[members] = rng.permutation(classes[members])
    result = classes[person]
    for one in np.flatnonzero(mixed):
        result[person == one] = rng.permutation(codes[person == one])
    return result


def _kinds(codes: Ints, people: Ints) -> tuple[Ints, Ints]:
    """Each head's person, numbered from 0, and a number for each person's set of classes."""
    person = np.unique(people, return_inverse=True)[1]
    has = np.zeros((person.max() + 1, codes.max() + 1), bool)
    has[person, codes] = True
    return person, np.unique(has, axis=0, return_inverse=True)[1]
