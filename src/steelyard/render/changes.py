"""The changes since a stored report, in words."""

from steelyard.content.content import Content
from steelyard.content.keys import THRESHOLD_FROM, UNNAMED, Key


def change_label(content: Content, key: Key) -> str:
    label = content.results.label(key)
    more = [f"class {key.at['class']}"] if "class" in key.at and ", class " not in label else []
    more += ["at the stored threshold"] * (THRESHOLD_FROM in key.at)
    more += [] if key.group is None else [f"{key.breakdown or UNNAMED} {key.group}"]
    return f"{label} ({', '.join(more)})" if more else label
