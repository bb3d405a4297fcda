"""Masks, summed log-probabilities and bits per byte."""

import math
import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import steelyard as sy

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
LENGTHS = RNG.integers(1, 9, 60)
MASK = np.arange(8) < LENGTHS[:, None]
A, B = (-RNG.gamma(3, scale, MASK.shape) * MASK for scale in (0.5, 0.6))
SIZES = 4 * LENGTHS + RNG.integers(3, size=60)
WEIGHTS, CLUSTERS, COUNTS = RNG.uniform(0.2, 2, 60), np.arange(60) // 3, RNG.integers(4, size=60)
DESIGNS = [{}, {"sample_weight": WEIGHTS}, {"clusters": CLUSTERS}, {"counts": COUNTS}]
DESIGNS += [{"sample_weight": WEIGHTS, "clusters": CLUSTERS, "counts": COUNTS}]
ppl = sy.perplexity_from_log_probs


class Tensor:
    """As a tensor that needs gradients behaves: NumPy reads it only once it is detached."""

    def __init__(self, values):
        self.values, self.ndim = np.asarray(values), np.ndim(values)

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return map(Tensor, self.values)

    def detach(self):
        return self.values


def ragged(padded):
    return [row[:length].tolist() for row, length in zip(padded, LENGTHS, strict=True)]


@pytest.mark.parametrize("kind", [list, np.array, Tensor, lambda rows: list(Tensor(rows))])
@pytest.mark.parametrize("padding", [0, 100, math.nan, -math.inf])
def test_the_mask_hides_whatever_the_padding_holds(kind, padding):
    logs, mask = kind([[-1, -2, -3], [padding, padding, -6]]), kind([[1, 1, 1], [0, 0, 1]])
    assert ppl(logs, mask=mask, base=2) == pytest.approx(8)
    assert ppl(sy.log_prob_sums(logs, mask=mask, base=2)) == pytest.approx(8)
    assert sy.bits_per_byte(logs, mask=mask, n_bytes=[20, 4], base=2) == pytest.approx(0.5)


def test_a_mask_on_single_tokens_and_on_ragged_sequences():
    assert ppl([-1, 0, -3], mask=[True, False, True], base=2) == pytest.approx(4)
    assert ppl([[-1, -9], [], [-3]], mask=[[1, 0], [], [1]], base=2) == pytest.approx(4)
    assert sy.bits_per_byte([-1, 0, -3], mask=[1, 0, 1], n_bytes=[3, 5, 5], base=2) == 0.5


@pytest.mark.parametrize("design", DESIGNS)
def test_masks_and_sums_give_the_intervals_of_the_sequences(design):
    def numbers_of(a, b, **options):
        one = sy.interval(ppl, a, **options, **design)
        gap = sy.compare(ppl, None, a, b, **options, **design)
        return one.value, one.low, one.high, gap.low, gap.high, gap.p_value

    expected = pytest.approx(numbers_of(ragged(A), ragged(B)))
    assert numbers_of(A, B, mask=MASK) == expected
    assert numbers_of(A.sum(axis=1), B.sum(axis=1), n_tokens=LENGTHS) == expected


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("method", ["auto", "bootstrap", "permutation"])
def test_bits_per_byte_is_a_ratio_of_sums(design, method):
    a, b = A.sum(axis=1), B.sum(axis=1)
    mass = design.get("sample_weight", 1) * design.get("counts", 1)
    gap = sy.compare(sy.bits_per_byte, None, a, b, n_bytes=SIZES, method=method, reps=99, **design)
    expected = (mass * (b - a)).sum() / (mass * SIZES).sum() / math.log(2)
    assert gap.low < gap.difference == pytest.approx(expected)


def test_the_standard_error_of_bits_per_byte_is_the_delta_methods():
    bits = -A.sum(axis=1) / math.log(2)
    residuals = (bits - bits.sum() / SIZES.sum() * SIZES).reshape(20, 3).sum(axis=1)
    estimate = sy.interval(sy.bits_per_byte, ragged(A), n_bytes=SIZES, clusters=CLUSTERS)
    assert estimate.standard_error == pytest.approx(residuals.std(ddof=1) * 20**0.5 / SIZES.sum())


def test_counts_are_repeated_rows():
    a, rows = A.sum(axis=1), np.repeat(np.arange(60), COUNTS)
    counted = sy.interval(sy.bits_per_byte, a, n_bytes=SIZES, counts=COUNTS)
    repeated = sy.interval(sy.bits_per_byte, a[rows], n_bytes=SIZES[rows])
    assert (counted.low, counted.high) == pytest.approx((repeated.low, repeated.high))


def test_on_dask():
    logs, mask, sizes = (da.from_array(each, 25) for each in (A, MASK, SIZES))
    assert ppl(logs, mask=mask) == pytest.approx(math.exp(-A.sum() / MASK.sum()))
    assert sy.bits_per_byte(logs, n_bytes=sizes, base=2) == pytest.approx(-A.sum() / SIZES.sum())


def test_summaries_with_bytes_add_up():
    first = sy.log_prob_sums([-4], n_tokens=[1], n_bytes=[6], base=2)
    total = pickle.loads(pickle.dumps(first)) + sy.log_prob_sums([[-1, -1]], n_bytes=[6], base=2)
    assert (ppl(total), sy.bits_per_byte(total)) == pytest.approx((4, 0.5))
    with pytest.raises(sy.InputError, match="holds no byte counts"):
        sy.bits_per_byte(sy.log_prob_sums([-1]))
    with pytest.raises(sy.InputError, match="mask: a summary already holds it"):
        ppl(total, mask=[1])


def test_a_summary_of_the_first_release_adds_to_a_masked_one():
    old = pickle.loads(
        (Path(__file__).parents[1] / "release/0.1.0/log_prob_sums.pickle").read_bytes()
    )
    same = sy.log_prob_sums([[-math.log(ppl(old)), 0, 0]], mask=[[1, 0, 0]])
    assert ppl(old + same) == pytest.approx(ppl(old))


@pytest.mark.parametrize("call", [ppl, sy.log_prob_sums, lambda logs: sy.interval(ppl, logs)])
@pytest.mark.parametrize("logs", [np.array([[-1, -2, -3], [-1, 0, 0]])])
def test_a_run_of_zeros_at_the_end_gets_a_warning(call, logs):
    with pytest.warns(UserWarning, match="exact zeros.*padding.*mask=") as caught:
        call(logs)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("logs", [[[-1, 0], [0, -1]], [[-1, 0, 0, -3]], [[-1, 0], [0]], [0, 0, 0]])
def test_other_zeros_get_none(logs):
    assert ppl(logs) >= 1


def test_comparing_different_tokens_is_refused():
    with pytest.raises(sy.InputError, match="bits_per_byte"):
        sy.compare(ppl, None, [[-1], [-2]], [[-1], [-1, -1]])


@pytest.mark.parametrize(
    ("logs", "options", "message"),
    [
        (A, {"mask": MASK[:, 1:]}, "mask, row 0: its length is 7, and that of log_probs is 8"),
        (A, {"mask": LENGTHS}, "mask, row 0: its length is 1"),
        (A, {"mask": MASK[1:]}, "mask: it has 59 rows"),
        ([[-1, -1], [-1, -1]], {"mask": [[1, 1], [1, -100]]}, r"mask\[1\], row 1: -100 is neither"),
        ([[-1], [], [-1, math.nan]], {}, r"log_probs\[2\], row 1: the value is missing"),
        (A, {"n_tokens": LENGTHS}, "n_tokens: it is for one summed log-probability a row"),
        ([-1], {"n_tokens": [1], "mask": [1]}, "Pass one of the two"),
        ([-1, -2], {"n_tokens": [1, 0]}, "n_tokens, row 1: there are 0 tokens"),
        ([-1, -2], {"n_tokens": [1, 1.5]}, "n_tokens, row 1: 1.5 is not a whole number"),
        (pd.Series([-1, -2]), {"n_tokens": pd.Series([1, 2], [1, 0])}, "pandas index differs"),
    ],
)
def test_bad_input(logs, options, message):
    with pytest.raises(sy.InputError, match=message):
        ppl(logs, **options)


def test_bits_per_byte_needs_bytes():
    with pytest.raises(sy.InputError, match="n_bytes: it is missing"):
        sy.bits_per_byte([-1])
    with pytest.warns(sy.UndefinedMetricWarning, match="no bytes"):
        sy.bits_per_byte([-1], n_bytes=[0])
