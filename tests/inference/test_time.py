"""Intervals and comparisons for rows in time, and the reading of times."""

import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import fft, stats

import steelyard as sy
from steelyard.inputs.times import readings
from steelyard.sources.timeline import timeline_of

pytestmark = pytest.mark.slow


def wandering(rng, periods, rho, sd):
    lead = rng.normal(0, sd, periods)
    for t in range(1, periods):
        lead[t] = rho * lead[t - 1] + lead[t] * (1 - rho**2) ** 0.5
    return lead


def drifting(seed=0, periods=180, rho=0.7, rows=50):
    rng = np.random.default_rng(seed)
    day = np.repeat(np.arange(periods), rows)
    return wandering(rng, periods, rho, 0.3)[day] + rng.normal(size=len(day)), day


def cosine_variance(daily_means, freedom):
    projections = fft.dct(daily_means, norm="ortho")[1 : freedom + 1]
    return np.mean(projections**2) / len(daily_means)


def test_even_periods_get_the_published_estimator():
    scores, day = drifting()
    # 0.4 × 180^(2/3) is 12.75.
    error = cosine_variance(scores.reshape(180, -1).mean(axis=1), 12) ** 0.5
    test = sy.compare(sy.mean_score, None, scores, 0 * scores, time=day)
    assert test.standard_error == pytest.approx(error)
    assert test.p_value == pytest.approx(2 * stats.t.sf(abs(scores.mean()) / error, 12))
    assert test.high == pytest.approx(scores.mean() + stats.t.isf(0.025, 12) * error)
    assert sy.interval(sy.mean_score, scores, time=day).standard_error == pytest.approx(error)


def test_the_order_of_the_rows_and_counts_do_not_matter():
    scores, day = drifting(rows=5)
    rng = np.random.default_rng(1)
    counts = rng.integers(0, 4, len(day))
    order = rng.permutation(counts.sum())
    counted = sy.interval(sy.mean_score, scores, time=day, counts=counts)
    rows = sy.interval(sy.mean_score, scores.repeat(counts)[order], time=day.repeat(counts)[order])
    assert (counted.low, counted.high) == pytest.approx((rows.low, rows.high))


def test_clusters_that_recur_add_their_own_variance():
    scores, day = drifting()
    rng = np.random.default_rng(2)
    shop = rng.integers(60, size=len(day))
    scores = scores + rng.normal(size=60)[shop]
    influence = pd.Series(scores - scores.mean()) / len(scores)
    by_shop, by_both = ((influence.groupby(key).sum() ** 2).sum() for key in (shop, [shop, day]))
    of_time = cosine_variance(scores.reshape(180, -1).mean(axis=1), 12)
    both = sy.interval(sy.mean_score, scores, time=day, clusters=shop)
    assert both.standard_error**2 == pytest.approx(of_time + by_shop * 60 / 59 - by_both, rel=0.002)


def test_a_group_has_the_interval_of_its_own_stretch_of_time():
    scores, day = drifting()
    late = day >= 140
    report = sy.benchmark_report({"m": scores}, time=day, groups=np.where(late, "late", "early"))
    (row,) = (row for row in report.to_dict()["results"] if row["group"] == "late")
    alone = sy.interval(sy.mean_score, scores[late], time=day[late])
    assert (row["low"], row["high"]) == pytest.approx((alone.low, alone.high))


def test_positives_in_a_burst_count_only_their_own_periods():
    rng = np.random.default_rng(3)
    day = np.repeat(np.arange(180), 50)
    truth = (day >= 100) & (day < 110)
    flagged = rng.random(len(day)) < 0.5 + wandering(rng, 180, 0.5, 0.1)[day]
    every = sy.interval(sy.recall, truth, flagged, time=day)
    burst = sy.interval(sy.recall, truth[truth], flagged[truth], time=day[truth])
    assert (every.low, every.high) == pytest.approx((burst.low, burst.high))


def test_a_plain_function_resamples_stretches_of_time():
    scores, day = drifting(rows=10)
    drawn = sy.interval(lambda _, s: s.mean(), day, scores, time=day, reps=400)
    stretches = pd.Series(scores).groupby((day + 0.5) * 13 // 180).mean()
    assert drawn.standard_error == pytest.approx(stretches.sem(), rel=0.1)
    assert drawn.high - drawn.low > 2 * 2.1 * drawn.standard_error
    with pytest.raises(sy.InputError, match="both clusters and time"):
        sy.interval(lambda _, s: s.mean(), day, scores, time=day, clusters=day % 7)


def test_caveats():
    def caveat(**shape):
        scores, day = drifting(**shape)
        return sy.interval(sy.mean_score, scores, time=day).caveat or ""

    assert "only 12 periods" in caveat(periods=12)
    assert sum("drift too slowly" in caveat(seed=seed, rho=0.95) for seed in range(20)) >= 17
    assert not any(caveat(seed=seed, rho=0.3) for seed in range(20))


def test_methods_that_ignore_time_are_refused():
    with pytest.raises(sy.InputError, match="does not allow for time"):
        sy.interval(sy.accuracy, [1, 0], [1, 1], time=[1, 2], method="wilson")
    with pytest.raises(sy.InputError, match="Pass `time` too"):
        sy.interval(sy.accuracy, [1, 0], [1, 1], period="week")


def test_a_datetime_index_is_the_time():
    scores, day = drifting()
    series = pd.Series(scores, pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"))
    assert sy.interval(sy.mean_score, series) == sy.interval(sy.mean_score, scores, time=day)
    one_day = series.iloc[:50]
    assert sy.interval(sy.mean_score, one_day) == sy.interval(sy.mean_score, scores[:50])


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("metric", [sy.roc_auc, sy.expected_calibration_error])
def test_dask_gives_what_memory_gives(metric, clustered):
    scores, day = drifting(rows=10)
    rng = np.random.default_rng(4)
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y")
    frame = pd.DataFrame({"y": scores + rng.normal(size=len(day)) > 0, "p": stats.norm.cdf(scores)})
    frame = frame.assign(date=dates, shop=rng.integers(50, size=len(day)))
    # The first partition's dates could be read either way.
    whole, chunked = (
        sy.interval(metric, f.y, f.p, time=f.date, clusters=f.shop if clustered else None, reps=100)
        for f in (frame, dd.from_pandas(frame, chunksize=100 if clustered else 900))
    )
    assert (chunked.low, chunked.high) == pytest.approx((whole.low, whole.high))


def periods(column, period=None):
    ways = readings(column)
    timeline = timeline_of(lambda function: [function(ways)], period)
    return timeline.unit, [timeline.names[code] for code in timeline.periods(ways)]


DAYS = ["2024-03-30", "2024-03-01", "2024-03-31"]


@pytest.mark.parametrize(
    "column",
    [
        DAYS,
        [20240330, 20240301, 20240331],
        ["30/03/2024", "1/3/2024", "31/03/2024"],
        ["3/30/24 11:00 PM", "3/1/24 12:05 AM", "3/31/24 1:00 am"],
        ["30.03.2024", "01.03.2024", "31.03.2024"],
        ["30 Mar 2024", "1 March 2024", "31-Mar-2024"],
        ["March 30, 2024", "Fri, Mar 1, 2024", "Mar 31, 2024"],
        ["2024-03-30T10:00:00.5", "2024-03-01T00:00:00", "2024-03-31T23:59:59"],
        ["2024-03-30T00:30:00+01:00", "2024-03-01T00:30:00+01:00", "2024-03-31T23:30:00+02:00"],
        ["2024-03-29T23:00-05:00", "2024-03-01T12:00Z", "2024-04-01T03:00+09:00"],
        [datetime.date.fromisoformat(day) for day in DAYS],
        np.array(DAYS, "datetime64[D]"),
        pd.Series(pd.to_datetime(DAYS)).dt.tz_localize("Asia/Tokyo"),
        pd.PeriodIndex(DAYS, freq="D"),
        pd.Series(DAYS, dtype="category"),
        pl.Series(DAYS).str.to_date(),
        pl.Series(DAYS).str.to_datetime().dt.replace_time_zone("Asia/Tokyo"),
        pa.array(DAYS),
    ],
)
def test_dates_as_people_save_them(column):
    assert periods(column) == ("day", DAYS)


def test_the_period_suits_the_span():
    def unit(count, step):
        return periods(pd.date_range("2024-01-01", periods=count, freq=step))[0]

    assert [unit(500, "10min"), unit(500, "h"), unit(365, "D")] == ["hour", "day", "week"]
    assert [unit(2000, "D"), unit(12, "MS"), unit(20, "W")] == ["month", "month", "week"]
    # The 31st is a Sunday.
    assert periods([*DAYS, "2024-04-01"], "week")[1] == [*DAYS[:2], DAYS[0], "2024-04-01"]
    assert periods(["2024-01", "2024-02"]) == ("month", ["2024-01-01", "2024-02-01"])
    assert periods([1711756800, 1711843200], "day")[1] == ["2024-03-30", "2024-03-31"]
    assert periods(["0.5", "10", "9"]) == ("period", [0.5, 10, 9])
    assert periods(np.arange(1000))[1] == (np.arange(1000) // 5 * 5).tolist()


@pytest.mark.parametrize(
    ("column", "period", "message"),
    [
        (["01/02/2024", "03/02/2024"], None, "ambiguous.*2024-02-01 or 2024-01-02"),
        (["13/02/2024", "02/13/2024", "14/02/2024"], None, "'02/13/2024' is no date as the other"),
        (["soon", "later"], None, "'soon' is no number, date or time"),
        (["2024-01-01", None], None, "missing"),
        (pd.to_datetime(["2024-01-01", None]), None, "missing"),
        ([1.0, np.nan], None, "time"),
        ([1, 2], "week", "needs dates"),
        (DAYS, "weak", "'week'"),
        (["1970-01-01", "2024-01-01"], "hour", "limit is 10,000"),
    ],
)
def test_bad_times(column, period, message):
    with pytest.raises(sy.InputError, match=message):
        periods(column, period)
