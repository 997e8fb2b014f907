"""Fails on a link in a Markdown file to a file or a heading that is not there."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT, pages, prose


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    text = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"\]\(([^):]+)\)", text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.relative_to(ROOT)}: nothing is at {link}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for page in pages() for fault in broken_links(page)) or 0)
