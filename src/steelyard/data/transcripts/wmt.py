"""Test sets and submissions in WMT's XML, and in the SGML and XML of NIST's mteval."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree import ElementTree

from steelyard.data.transcripts.file import Entry, TranscriptBundle, TranscriptFile
from steelyard.inputs.normalization import single_spaced
from steelyard.support.errors import listing

_START = re.compile(
    r'\s*"?<(?:(?P<xml>\?xml|!--|(?:!DOCTYPE )?(?:dataset|mteval))'
    r"|refset|tstset|srcset|doc|seg)(?![\w-])",
    re.IGNORECASE,
)
_SEGMENT = re.compile(r"<seg[\s>]", re.IGNORECASE)
_SGML_TAG = re.compile(
    r"<(seg)\b([^<>]*)>(?:((?:(?!<seg\b).)*?)</seg>)?|<(/?(?:doc|refset|tstset|srcset))\b([^<>]*)>",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_WMT_SIDES, _NIST_SETS = ("src", "ref", "hyp"), ("srcset", "refset", "tstset")
_AUTHORS = "translator", "system", "refid", "sysid"


class _Tag(NamedTuple):
    name: str
    attributes: Mapping[str, str]
    line: int
    text: str = ""


def wmt_bundle(file: TranscriptFile, is_first: bool) -> TranscriptBundle | None:
    """None for a file of any other form."""
    start = file.filled and _START.match(file.filled[0][1])
    if not (start and any(map(_SEGMENT.search, file.lines))):
        return None
    tags = _xml_tags(file) if start["xml"] else _sgml_tags(file)
    sides, documents = _sides(file, tags)
    present = [kind for kind in sides if kind != "src"]
    if len(present) == 1 and present[0] in _NIST_SETS:
        # Any of NIST's sets may be scored against any other.
        sides = {"ref" if is_first else "hyp": sides[present[0]]}
    elif "ref" in sides:
        # As in sacreBLEU, a translator's empty segment is one that was not translated.
        sides["ref"] = {
            translator: [entry for entry in entries if entry.text]
            for translator, entries in sides["ref"].items()
        }
    return TranscriptBundle(
        list((sides.get("ref") or sides.get("refset") or {}).values()),
        sides.get("hyp") or sides.get("tstset") or {},
        list(documents),
        documents,
    )


def _sides(
    file: TranscriptFile, tags: Iterator[_Tag]
) -> tuple[dict[str, dict[str, list[Entry]]], dict[str, str]]:
    """The segments by their kind and their author, and the document of each id."""
    sides: dict[str, dict[str, list[Entry]]] = {}
    documents, languages = {}, set()
    kind, author, document, count = "tstset", "", "", 0
    for name, attributes, line, text in tags:
        named = next((attributes[key] for key in _AUTHORS if key in attributes), None)
        if name in (*_WMT_SIDES, *_NIST_SETS):
            kind, author, count = name, named or "", 0
            if name in ("ref", "hyp") and "lang" in attributes:
                languages.add(attributes["lang"])
        elif name == "doc":
            document = attributes.get("docid") or attributes.get("id", "")
            author, count = named or author, 0
        elif name == "seg":
            count += 1
            number = attributes.get("id", str(count))
            segment = f"{document}-{number}" if document else number
            entry = Entry(segment, single_spaced(text), line)
            sides.setdefault(kind, {}).setdefault(author, []).append(entry)
            documents[entry.id] = document
    if len(languages) > 1:
        problem = f"it holds translations into {listing(sorted(languages))}."
        raise file.error(f"{problem} Save a file for each language.")
    return sides, documents


def _xml_tags(file: TranscriptFile) -> Iterator[_Tag]:
    parser: ElementTree.XMLPullParser[ElementTree.Element]
    parser = ElementTree.XMLPullParser(("start", "end"))
    first = file.filled[0][0]
    try:
        for number, line in enumerate([*file.lines[first - 1 :], None], first):
            parser.close() if line is None else parser.feed(f"{line}\n")
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, ElementTree.Element)
                name = element.tag.lower()
                if (event == "end") == (name == "seg"):
                    text = "".join(element.itertext()) if name == "seg" else ""
                    yield _Tag(name, element.attrib, number, text)
    except ElementTree.ParseError as error:
        raise file.error(
            f"this is not valid XML ({error.msg.partition(':')[0]}). Correct it, or save the file "
            "again if it was cut short.",
            min(error.position[0] + first - 1, len(file.lines)),
        ) from None


def _sgml_tags(file: TranscriptFile) -> Iterator[_Tag]:
    """No parser reads these files, whose segments hold bare < and &."""
    text, line, counted, unclosed = "\n".join(file.lines), 1, 0, 0
    for match in _SGML_TAG.finditer(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        name, written = (match[1] or match[4]).lower(), match[2] or match[5] or ""
        if name == "seg" and match[3] is None:
            raise file.error("this <seg> has no </seg>. Add it.", line)
        if text[match.start() - 1 : match.start()] == '"':
            raise file.error("a spreadsheet has put this line in quotes. Use the original.", line)
        if name.endswith("set"):
            unclosed += -1 if name.startswith("/") else 1
        attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(written)}
        yield _Tag(name, attributes, line, match[3] or "")
    if unclosed > 0:
        raise file.error(
            "the file is cut short: its set is not closed. Save it again.", len(file.lines)
        )
