"""Every public function says what each of its arguments is, and what it returns."""

import inspect
import re

import pytest

import steelyard as sy

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (sy, sy.plot)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_and_returns(name):
    text = inspect.getdoc(PUBLIC[name])
    sections = re.search(r"\nParameters\n-{10}\n(.*)\n\nReturns\n-{7}\n\S", text, re.S)
    described = re.findall(r"^\**(\w+).*\n {4}\S", sections[1], re.M)
    assert described == list(inspect.signature(PUBLIC[name]).parameters)
