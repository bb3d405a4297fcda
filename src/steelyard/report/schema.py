"""The parts of a report's JSON that this version reads. Older files lack the optional keys."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from steelyard.content.findings import Finding

Scalar = str | int | float | bool | None
Number = int | float | Literal["inf", "-inf"] | None
Share = Annotated[float, Meta(ge=0, le=1)] | None
Natural = Annotated[int, Meta(ge=0)]
Size = Natural | Annotated[float, Meta(ge=0)] | None


class StoredSettings(Struct):
    version: str
    reps: Annotated[int, Meta(ge=1)]
    seed: Natural
    level: Annotated[float, Meta(ge=1e-15, le=1 - 1e-15)]
    weighted: bool
    clusters: int | None = None
    base_rate: Share = None
    runs: dict[str, int] = {}
    scores: dict[str, str] = {}
    where: list[str] = []
    validation_rows: Annotated[int, Meta(ge=1)] | None = None


class StoredPoint(Struct):
    """The settings in `at` that are worked with, and not only shown."""

    max_fpr: float = 0
    max_alerts: float = 0
    min_recall: float = 0
    cost_fp: float = 0
    cost_fn: float = 0
    threshold: Number = None


class StoredRow(Struct, kw_only=True):
    """The keys that rows of several tables have."""

    metric: str
    at: dict[str, Scalar]
    model: str | None = None
    group: Scalar = None
    group_by: str | None = None
    against: str | None = None
    time: int | float | str | None = None
    value: Number = None
    difference: Number = None
    p_value: Share = None
    p_adjusted: Share = None
    low: Number = None
    high: Number = None
    standard_error: Number = None
    caveat: str | None = None
    undefined: str | None = None
    interval_undefined: str | None = None


class StoredResult(StoredRow, kw_only=True):
    method: str | None = None
    n: Size = None
    observations: Natural | None = None
    baseline: Number = None
    runs: list[Number] = []


class StoredPeriod(StoredResult, kw_only=True):
    time: int | float | str
    period: str


class StoredChangePoint(StoredRow, kw_only=True):
    time: int | float | str
    before: Number = None
    after: Number = None


class StoredDifference(StoredRow, kw_only=True):
    """A comparison, a gap or a change."""

    method: str
    a: str | None = None
    b: str | None = None
    winner: str | None = None
    against_baseline: bool = False
    reference_group: Scalar = None
    stored_model: str | None = None
    verdict: str | None = None
    stored_value: Number = None
    vanished: Natural | None = None


class StoredRank(StoredRow, kw_only=True):
    rank: int | None = None


class StoredFlip(StoredRow, kw_only=True):
    a: str
    b: str
    lost: Natural
    gained: Natural


class StoredSlice(StoredRow, kw_only=True):
    rule: str
    n: Natural
    rest: Number = None
    against_value: Number = None


class StoredMixEffect(StoredRow, kw_only=True):
    difference: float
    mix: float
    within: float


class StoredGate(StoredRow, kw_only=True):
    gate: str
    passed: bool
    message: str


class StoredDefinition(StoredRow, kw_only=True):
    label: str
    better: Literal["higher", "lower", "nearer"] | None = None
    best: float | None = None
    full_scale: float | None = None
    function: str | None = None
    headline: bool = False
    featured: bool = False


class StoredListing(Struct):
    name: str
    columns: list[str]
    rows: list[Annotated[list[Scalar], Meta(min_length=1)]]
    model: str | None = None


class StoredBlock(Struct):
    title: str
    note: str = ""
    by: Literal["group", "class"] | None = None
    # The labels repeat along the results from `first` on.
    labels: list[str] = []
    first: Natural = 0
    count: Natural = 0
    detail: Natural | None = None


class StoredReport(Struct):
    task: str
    rows: int
    settings: StoredSettings
    results: Annotated[list[StoredResult], Meta(min_length=1)]
    title: str | None = None
    comparisons: list[StoredDifference] = []
    baseline_comparisons: list[StoredDifference] = []
    group_comparisons: list[StoredDifference] = []
    gaps: list[StoredDifference] = []
    changes: list[StoredDifference] | None = None
    changes_at_stored_threshold: list[StoredDifference] = []
    findings: list[Finding] = []
    details: list[StoredListing] = []
    conventions: list[str] = []
    ranks: list[StoredRank] = []
    flips: list[StoredFlip] = []
    periods: list[StoredPeriod] = []
    change_points: list[StoredChangePoint] = []
    slices: list[StoredSlice] = []
    changes_by_mix: list[StoredMixEffect] = []
    best: StoredResult | None = None
    gates: list[StoredGate] = []
    metrics: list[StoredDefinition] | None = None
    layout: list[StoredBlock] | None = None
