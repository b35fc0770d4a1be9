"""The manual's links, and the commands that it names."""

import re
from pathlib import Path

import pytest

from referee.cli import referee

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "protocol" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere_and_every_command_exists(page):
    text, broken = page.read_text(), []
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
    assert set(re.findall(r"`referee ([a-z][a-z-]+)", text)) <= set(referee.commands)


def test_the_readme_lists_every_page_and_none_sends_anyone_to_an_index():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in PAGES[2:]}
    for file in [*PAGES, *(ROOT / "referee").rglob("*.py"), *(ROOT / "referee").rglob("*.html")]:
        assert not re.search(r"pip install '?referee(?!\[[^]]*\] @| @)", file.read_text()), file
