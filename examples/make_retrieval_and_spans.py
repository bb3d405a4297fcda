"""Writes the simulated files in examples/retrieval and examples/entities.conll."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
QUERIES, CANDIDATES, JUDGED, RETRIEVED = 60, 40, 24, 20
NAMES = {
    "PER": ["Ada", "Omar Haddad", "Mei Lin", "Jordan", "Ines Duarte"],
    "ORG": ["Northwind", "the Harbour Board", "Acme Tools", "Blue Line Ferries"],
    "LOC": ["Lisbon", "New Delhi", "Jordan", "Lake Placid"],
}
FILLERS = ["met", "wrote to", "left", "asked about", "called", "spoke of"]


def retrieval(rng):
    """Two imagined systems. Keywords do well on short queries and badly on questions."""
    files = {"qrels.txt": [], "keywords.run": [], "dense.run": [], "queries.csv": ["query,form"]}
    for number in range(1, QUERIES + 1):
        query, is_question = f"q{number}", number % 2
        documents = rng.choice(9000, CANDIDATES, replace=False) + 1000
        grades = rng.choice(3, CANDIDATES, p=[0.86, 0.09, 0.05])
        grades[0], pooled = max(grades[0], 1), np.zeros(CANDIDATES)
        for system, skill in (("keywords", 0.5 if is_question else 1.3), ("dense", 1.3)):
            scores = rng.normal(10 + skill * grades)
            pooled += scores
            for rank, i in enumerate(np.argsort(-scores)[:RETRIEVED], 1):
                line = f"{query} Q0 d{documents[i]} {rank} {scores[i]:.3f} {system}"
                files[f"{system}.run"].append(line)
        judged = sorted({0, *np.argsort(-pooled)[:JUDGED]})
        files["qrels.txt"] += [f"{query} 0 d{documents[i]} {grades[i]}" for i in judged]
        files["queries.csv"].append(f"{query},{'question' if is_question else 'short'}")
    (HERE / "retrieval").mkdir(exist_ok=True)
    for name, lines in files.items():
        (HERE / "retrieval" / name).write_text("\n".join(lines) + "\n")


def tagged(size, kind):
    return [f"B-{kind}", *[f"I-{kind}"] * (size - 1)]


def guessed(rng, size, kind, slips):
    fate = rng.choice(4, p=[1 - slips, *[slips / 3] * 3])
    other = rng.choice([name for name in NAMES if name != kind])
    cut = ["O", *tagged(size - 1, kind)] if size > 1 else ["O"]
    return [tagged(size, kind), tagged(size, other), cut, ["O"] * size][fate]


def entities(rng):
    """Each line has a token, its true tag, and the tags of two imagined models."""
    lines = []
    for sentence in range(200):
        lines += ["-DOCSTART- O O O", ""] * (sentence % 5 == 0)
        for ending in (rng.choice(FILLERS), "today ."):
            kind = rng.choice(list(NAMES))
            words = rng.choice(NAMES[kind]).split()
            hardness = 1.6 if kind == "ORG" else 0.7
            guesses = (guessed(rng, len(words), kind, hardness * slips) for slips in (0.3, 0.17))
            lines += map(" ".join, zip(words, tagged(len(words), kind), *guesses, strict=True))
            for word in ending.split():
                slips = ("B-ORG" if rng.random() < rate else "O" for rate in (0.02, 0.01))
                lines.append(" ".join([word, "O", *slips]))
        lines.append("")
    (HERE / "entities.conll").write_text("\n".join(lines))


if __name__ == "__main__":
    retrieval(np.random.default_rng(0))
    entities(np.random.default_rng(0))
