"""Reading single rows out of a report's data."""


def results(report, metric, **where):
    """The results of a metric. A keyword is a field of the row or one of its settings."""
    rows = ({**row["at"], **row} for row in report.to_dict()["results"] if row["metric"] == metric)
    return [row for row in rows if all(row.get(name) == where[name] for name in where)]


def result(report, metric, **where):
    (row,) = results(report, metric, **{"group": None, **where})
    return row


def said(report, code):
    """Every finding of a kind as one text, which is empty if there is none."""
    return " ".join(finding.message for finding in report.findings if finding.code == code)


def listing(report, name):
    return next(detail["rows"] for detail in report.to_dict()["details"] if detail["name"] == name)
