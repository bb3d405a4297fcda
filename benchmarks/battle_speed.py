"""Two million battles among 200 models, against 100 bootstrap fits of evalica.

Times are CPU time. Run: python benchmarks/battle_speed.py
"""

import time

import evalica
import numpy as np
import pandas as pd
import polars as pl
from scipy.special import expit

import steelyard as sy

MODELS, BATTLES, FITS, TARGET = 200, 2_000_000, 100, 10
# The peer's fits all take as long, so a few stand for the hundred.
FITS_TIMED = 2


def seconds(work, runs):
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def main():
    rng = np.random.default_rng(0)
    strengths, a = rng.normal(0, 0.6, MODELS), rng.integers(0, MODELS, BATTLES)
    b = (a + rng.integers(1, MODELS, BATTLES)) % MODELS
    a_wins = rng.random(BATTLES) < expit(strengths[a] - strengths[b])
    outcome = np.where(rng.random(BATTLES) < 0.2, 2, np.where(a_wins, 0, 1))
    names = [f"model-{model}" for model in range(MODELS)]
    columns = [pl.Series(names)[a], pl.Series(names)[b], pl.Series(["a", "b", "tie"])[outcome]]
    prompts = rng.integers(0, BATTLES // 4, BATTLES)

    index, first, second = pd.Index(names), *(np.array(names, object)[side] for side in (a, b))
    winners = np.array([evalica.Winner.X, evalica.Winner.Y, evalica.Winner.Draw], object)[outcome]

    def fit(rows):
        chosen = (column[rows].tolist() for column in (first, second, winners))
        return evalica.bradley_terry(*chosen, index=index).scores

    theirs = FITS * seconds(lambda: fit(rng.integers(0, BATTLES, BATTLES)), FITS_TIMED)[0]
    expected = np.log(fit(slice(None))[names].to_numpy()) * 400 / np.log(10)
    for design, options in (("", {}), (", clustered", {"clusters": prompts})):
        ours, report = seconds(lambda o=options: sy.battle_report(*columns, **o), 2)
        ratings = [report[f"rating[model={name}]"].value for name in names]
        np.testing.assert_allclose(ratings, 1000 + expected - expected.mean(), atol=0.1)
        print(
            f"| {BATTLES:,} battles of {MODELS} models{design}, in {ours:.1f} s "
            f"| {theirs / ours:.3g} × the speed of {FITS} fits of evalica "
            f"| at least {TARGET}{'' if theirs >= TARGET * ours else ' (missed)'} |"
        )


if __name__ == "__main__":
    main()
