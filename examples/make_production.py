"""Write production.csv and launch_report.json: an imagined router of support tickets.

From the 15th week on, more tickets come by chat, and the live model fails on short chats.
"""

from pathlib import Path

import numpy as np
import polars as pl

import steelyard as sy

QUEUES = np.array(["billing", "delivery", "returns"])
TICKETS_A_DAY, WEEKS, LAUNCH_WEEKS, CHANGE_WEEK = 30, 26, 6, 14
FIRST_DAY = np.datetime64("2024-01-01")


def tickets(rng, days):
    day = np.repeat(days, TICKETS_A_DAY)
    size, is_late = len(day), day >= 7 * CHANGE_WEEK
    is_chat = rng.random(size) < np.where(is_late, 0.5, 0.25)
    words = np.ceil(rng.lognormal(3.6, 0.7, size)).astype(int)
    queue, difficulty = rng.integers(3, size=size), rng.random(size)

    def routed(errors):
        luck = np.where(rng.random(size) < 0.7, difficulty, rng.random(size))
        return QUEUES[(queue + (luck < errors) * rng.integers(1, 3, size)) % 3]

    usual = np.where(is_chat, 0.11, 0.07)
    return pl.DataFrame(
        {
            "ticket": 10_000 + days[0] * TICKETS_A_DAY + np.arange(size),
            "day": FIRST_DAY + day,
            "channel": np.where(is_chat, "chat", rng.choice(["email", "form"], size)),
            "language": rng.choice(["en", "de", "fr"], size, p=[0.6, 0.25, 0.15]),
            "words": words,
            "queue": QUEUES[queue],
            "live": routed(np.where(is_late & is_chat & (words < 30), 0.55, usual)),
            "previous": routed(usual + 0.02),
        }
    )


if __name__ == "__main__":
    rng, folder = np.random.default_rng(0), Path(__file__).parent
    launch = tickets(rng, np.arange(-7 * LAUNCH_WEEKS, 0))
    models, groups = {"live": launch["live"]}, {"channel": launch["channel"]}
    report = sy.classification_report(launch["queue"], models, groups=groups)
    report.save(folder / "launch_report.json")
    tickets(rng, np.arange(7 * WEEKS)).write_csv(folder / "production.csv")
