"""What --count hands to the report."""

import pytest

from steelyard.support.errors import InputError
from steelyard.tasks import detection

LINE = "detect p.csv --truth y --score s --validation v.csv --count n"


@pytest.mark.parametrize(("more", "weights"), [("", None), ("--weight w", [0.5, 2])])
@pytest.mark.parametrize(("argument", "file"), [("counts", "p"), ("validation counts", "v")])
def test_counts_reach_the_report(command, monkeypatch, more, weights, argument, file):
    def report(*_, counts, validation, **__):
        assert counts.tolist() == [3, 4]
        assert validation[3].tolist() == [5, 6]
        assert (validation[2].tolist() if weights else validation[2]) == weights
        raise InputError("too many.", argument, 1)

    monkeypatch.setattr(detection, "detection_report", report)
    command.write(p_csv="y,s,n,w\n0,1,3,1\n1,2,4,1\n", v_csv="y,s,n,w\n0,1,5,0.5\n1,2,6,2\n")
    assert f"{file}.csv, line 3, column 'n': too many." in command.refusal(f"{LINE} {more}")
