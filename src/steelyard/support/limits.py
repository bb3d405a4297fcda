"""Sizes past which input is refused, because it is almost surely a mistake."""

MAX_BENCHMARK_MODELS = 500
MAX_CLASSES = 50_000
# Of identical rows, in one line of a table and in all.
MAX_COUNT = 10**12
MAX_GROUPS = 100_000
MAX_MODELS = 50
MAX_REPS = 1_000_000
MAX_TRANSCRIPT_TOKENS = 1_000_000
MAX_RUNS = 100
MAX_FOLDS = 10_000
MAX_SPAN_TYPES = 1_000
