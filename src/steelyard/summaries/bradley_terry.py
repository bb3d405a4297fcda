"""Bradley and Terry's model by maximum likelihood, from how each pair of models fared."""

import numpy as np

from steelyard.inputs.battles import A_WINS, B_WINS, TIE
from steelyard.support.arrays import Bools, Floats
from steelyard.support.lazy import cached_property

_MOST_STEPS = 200


class BradleyTerry:
    """`outcomes` holds weights by first model, second model and outcome.

    A strength is finite only among models that all have wins or ties over one another, through
    others if need be (Ford 1957). The largest such set is `rated`, and only its battles are used.
    """

    def __init__(self, outcomes: Floats) -> None:
        from scipy.sparse.csgraph import connected_components

        self.outcomes = outcomes = outcomes * ~np.eye(len(outcomes), dtype=bool)[..., None]
        first, second = (outcomes[..., side] + outcomes[..., TIE] / 2 for side in (A_WINS, B_WINS))
        # What each model scored against each other.
        self.wins = first + second.T
        self._met = connected_components(self.wins > 0, connection="weak")[1]
        sets = connected_components(self.wins > 0, connection="strong")[1]
        same = sets[:, None] == sets
        sizes, within = np.bincount(sets), np.bincount(sets, (self.wins * same).sum(axis=1))
        largest = np.lexsort((within, sizes))[-1]
        self.rated: Bools = (sets == largest) & (sizes[largest] > 1)
        self.counted: Bools = np.outer(self.rated, self.rated) & ~np.eye(len(sets), dtype=bool)
        self.strengths = np.zeros(len(sets))
        if self.rated.any():
            self.strengths[self.rated] = _likeliest(self.wins[np.ix_(self.rated, self.rated)])

    @cached_property
    def chances(self) -> Floats:
        return _chances(self.strengths)

    @cached_property
    def information(self) -> Floats:
        """That of the battles of each first and second model about their gap."""
        battles = self.outcomes.sum(axis=-1) * self.counted
        return np.asarray(battles * self.chances * self.chances.T)

    @cached_property
    def sensitivities(self) -> Floats:
        """How each centred strength moves as each model wins more than the fit expects."""
        rated, slopes = np.ix_(self.rated, self.rated), np.zeros(self.wins.shape)
        if self.rated.any():
            hessian, level = _hessian((self.information + self.information.T)[rated])
            slopes[rated] = np.linalg.inv(hessian) - 1 / (level * len(hessian) ** 2)
        return slopes

    def why_unrated(self, model: int) -> str:
        won, lost = self.wins[model].any(), self.wins[:, model].any()
        if not (won and lost):
            return "it never lost" if won else "it never won" if lost else "it met no other model"
        if not self.rated[self._met == self._met[model]].any():
            return "no battles link it to the rated models"
        return "only one-sided results link it to the rated models"


def _chances(strengths: Floats) -> Floats:
    from scipy.special import expit

    return np.asarray(expit(strengths[:, None] - strengths))


def _hessian(information: Floats) -> tuple[Floats, float]:
    """With a constant added, which keeps the mean strength at 0, and that constant."""
    level = float(information.mean())
    return np.diag(information.sum(axis=1)) - information + level, level


def _likeliest(wins: Floats) -> Floats:
    """Newton's method, with a step halved until the likelihood rises."""
    battles, strengths = wins + wins.T, np.zeros(len(wins))

    def loss(trial: Floats) -> float:
        return float((wins * np.logaddexp(0, trial - trial[:, None])).sum())

    for _ in range(_MOST_STEPS):
        chances = _chances(strengths)
        surplus = (wins * chances.T - wins.T * chances).sum(axis=1)
        step = np.linalg.solve(_hessian(battles * chances * chances.T)[0], surplus)
        if np.abs(step).max() < 1e-8:
            return np.asarray(strengths + step)
        before = loss(strengths) * (1 + 1e-12)
        while loss(strengths + step) > before:
            step /= 2
        strengths = strengths + step
    raise ArithmeticError("the ratings did not converge")
