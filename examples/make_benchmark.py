"""Write examples/benchmark/: three imagined models that try each of 150 tasks four times."""

from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(__file__).parent / "benchmark"
SAMPLES = 4
SKILLS = {"small": -0.8, "medium": 0.4, "large": 0.55}
# The number of tasks in each topic, and how hard it is.
TOPICS = {"strings": (80, -0.7), "sorting": (45, 0.2), "graphs": (25, 1.6)}


def main() -> None:
    rng = np.random.default_rng(0)
    sizes, hardness = zip(*TOPICS.values(), strict=True)
    topics = np.repeat(list(TOPICS), sizes)
    difficulty = rng.normal(np.repeat(hardness, sizes), 1.5)
    tasks = np.repeat(np.arange(len(topics)), SAMPLES)
    FOLDER.mkdir(exist_ok=True)
    for model, skill in SKILLS.items():
        chance = 1 / (1 + np.exp(difficulty - rng.normal(skill, 0.7, len(topics))))
        passed = rng.random(len(tasks)) < chance[tasks]
        rows = pl.DataFrame({"task": tasks + 1, "topic": topics[tasks], "passed": passed})
        rows.write_csv(FOLDER / f"{model}.csv")


if __name__ == "__main__":
    main()
