"""Rules of the design that import-linter cannot see."""

import ast
import re
from collections import Counter
from pathlib import Path

import steelyard
from steelyard.content.findings import SEVERITY_OF

SOURCE = Path(steelyard.__file__).parent
ABOVE_INFERENCE = "cli", "plot", "tasks", "analysis", "report", "render", "content"


def test_no_class_name_is_defined_twice():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_nothing_above_inference_asks_where_the_rows_are():
    # The search for slices may build a source from its sample, which it draws from any rows.
    asking = re.compile(r"in_memory\b|(isinstance|type|case)\b.*MemorySource|StreamedSource")
    paths = (path for package in ABOVE_INFERENCE for path in (SOURCE / package).rglob("*.py"))
    assert [path.name for path in paths if asking.search(path.read_text(encoding="utf-8"))] == []


def test_every_finding_has_a_severity_and_is_documented():
    written = re.compile(r"(?:Remark|Finding)\(\s*\"([a-z-]+)\"")
    paths = (path for path in SOURCE.rglob("*.py") if path.parent.name != "render")
    texts = (path.read_text(encoding="utf-8") for path in paths)
    assert {code for text in texts for code in written.findall(text)} <= SEVERITY_OF.keys()
    manual = (Path(__file__).parents[1] / "docs" / "report-json.md").read_text(encoding="utf-8")
    assert [code for code in SEVERITY_OF if f"`{code}`" not in manual] == []
