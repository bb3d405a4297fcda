"""Write examples/suite/: two imagined models, as lm-evaluation-harness would log them."""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "suite"
DATE = "2025-01-15T09-30-00.000000"
# Each task's metric and size, and the skill of the old model and of the new one.
TASKS = {
    "arithmetic": ("exact_match", 120, -0.4, 1.2),
    "geography": ("acc", 80, 1.0, 1.0),
    "grammar": ("acc", 50, 1.8, 1.3),
}


def main() -> None:
    rng = np.random.default_rng(0)
    difficulty = {task: rng.logistic(0, 1, size) for task, (_, size, *_) in TASKS.items()}
    for index, model in enumerate(("old", "new")):
        folder = FOLDER / model
        folder.mkdir(parents=True, exist_ok=True)
        summary: dict[str, dict[str, object]] = {
            section: {} for section in ("results", "higher_is_better", "n-samples")
        }
        for task, (metric, size, *skills) in TASKS.items():
            right = rng.normal(skills[index], 0.6, size) > difficulty[task]
            lines = (
                json.dumps({"doc_id": i, "filter": "none", "metrics": [metric], metric: score})
                for i, score in enumerate(right.astype(float).tolist())
            )
            (folder / f"samples_{task}_{DATE}.jsonl").write_text("\n".join(lines) + "\n")
            summary["results"][task] = {f"{metric},none": float(right.mean())}
            summary["higher_is_better"][task] = {metric: True}
            summary["n-samples"][task] = {"original": size, "effective": size}
        (folder / f"results_{DATE}.json").write_text(json.dumps(summary, indent=2) + "\n")


if __name__ == "__main__":
    main()
