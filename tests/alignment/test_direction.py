"""Arabic and Hebrew are laid out from the right, in a notebook as on the page."""

import re

import pytest

import steelyard as sy
from steelyard.render.utterances import alignment_html


@pytest.mark.parametrize("shown", [sy.Alignment._repr_html_, alignment_html])
@pytest.mark.parametrize(
    ("text", "unit", "overall", "marks"),
    [
        ("go left", "word", "ltr", ""),
        ("שלום New York לכם חברים", "word", "rtl", "rllrr"),
        ("he said نعم twice", "word", "ltr", "llrl"),
        ("عام12", "character", "rtl", "rrrll"),
    ],
)
def test_each_box_is_ordered_as_its_token(shown, text, unit, overall, marks):
    html = shown(sy.align(text, "", unit=unit))
    assert re.search(r'<div [^>]*dir="(\w+)"', html)[1] == overall
    assert "".join(re.findall(r"&([lr])[lr]m;<span", html)) == marks
