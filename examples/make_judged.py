"""Write judged.csv and battles.csv. Every score, label and vote in them is simulated."""

from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent


def judged(rng: np.random.Generator, items: int = 1000, labels: int = 200) -> pl.DataFrame:
    """The terse model is right more often, and the judge forgives the wordy one its mistakes."""
    topic = rng.choice(["history", "science"], items)
    ease = rng.normal(size=items) + 0.3 * (topic == "history")
    is_labelled, frames = rng.permutation(items) < labels, []
    for model, skill, forgiven in (("terse", 0.55, 0.05), ("wordy", 0.05, 0.4)):
        is_right = skill + ease + rng.normal(size=items) > 0
        passed = rng.random(items) < np.where(is_right, 0.95, forgiven)
        human = pl.Series(np.where(is_labelled, is_right, np.nan), nan_to_null=True).cast(pl.Int8)
        columns = {"id": range(items), "topic": topic, "judge": 1 * passed, "human": human}
        frames.append(pl.DataFrame({"model": [model] * items, **columns}))
    return pl.concat(frames)


def battles(rng: np.random.Generator, prompts: int = 300) -> pl.DataFrame:
    """Four votes on each prompt, by voters who lean to the answer that they see first."""
    names, strengths = np.array(["large", "medium", "tuned", "small"]), [0.7, 0.1, 0, -0.8]
    prompt = np.repeat(np.arange(prompts), 4)
    quality = strengths + rng.normal(0, 0.8, (prompts, len(names)))
    a = rng.integers(0, len(names), len(prompt))
    b = (a + rng.integers(1, len(names), len(prompt))) % len(names)
    lead = quality[prompt, a] - quality[prompt, b] + 0.3 + rng.logistic(size=len(prompt))
    winner = np.select([lead > 0.3, lead < -0.3], ["model_a", "model_b"], "tie")
    language = rng.choice(["English", "German"], prompts)[prompt]
    columns = {"model_a": names[a], "model_b": names[b], "winner": winner}
    return pl.DataFrame({"prompt": prompt, "language": language, **columns})


if __name__ == "__main__":
    judged(np.random.default_rng(0)).write_csv(HERE / "judged.csv")
    battles(np.random.default_rng(0)).write_csv(HERE / "battles.csv")
