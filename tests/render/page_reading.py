"""What a reader would see in a saved page."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts, self.sources, self.pictures = [], [], [], {}
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        attributes = dict(attrs)
        self.sources += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            texts = ["".join(text.itertext()) for text in svg.findall(".//{*}text")]
            self.pictures[attributes["alt"].removeprefix("Plot: ")] = texts

    def handle_data(self, data):
        if data.strip() and self.lasttag not in ("script", "style"):
            self.texts.append(data.strip())


def saved(report, path):
    report.save(path)
    return path.read_text(encoding="utf-8")
