from hypothesis import given
from hypothesis import strategies as st

from steelyard.render.plots.names import LONGEST, short_names
from steelyard.support.display import width


def test_a_short_name_is_kept_and_a_long_one_keeps_both_ends():
    short, long = short_names(["small", "abcdefghijklm" + "-" * 40 + "nopqrstuvwxyz"])
    assert (short, long) == ("small", "abcdefghijklm-…nopqrstuvwxyz")


def test_the_place_where_names_differ_is_kept():
    names = [f"experiments/resnet/lr_{rate}/checkpoints/last.pt" for rate in ("0.1", "0.3", "2.0")]
    for short, rate in zip(short_names(names), ("0.1", "0.3", "2"), strict=True):
        assert f"_{rate}" in short
        assert len(short) <= LONGEST


@given(st.sets(st.text("ab漢", max_size=60).map(lambda s: f"{'x' * 20}{s}{'y' * 20}"), max_size=9))
def test_names_stay_distinct_and_short(names):
    short = short_names(names)
    assert len(set(short)) == len(names)
    assert all(width(name) < 2 * LONGEST for name in short)
