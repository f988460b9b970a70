"""The docs' examples run, in the folder that conftest.py describes. Blocks marked not-run are checked by name."""

import ast
import re
import shlex
from glob import glob
from pathlib import Path

import pytest

from craniofacial.cli.main import COMMANDS, main

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```$", re.MULTILINE)
SLOW = ("demo",)  # which has a test of its own


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [(kind.strip(), re.sub(f"(?m)^{indent}", "", code)) for indent, kind, code in FENCE.findall(text)]


def commands(code):
    lines = (part.strip() for line in code.replace("\\\n", " ").splitlines() for part in line.split("&&"))
    return [line for line in lines if line.startswith("craniofacial ")]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@each(
    [
        page
        for page in PAGES
        if any(kind == "python" or (kind == "sh" and commands(code)) for kind, code in blocks(page))
    ]
)
def test_the_examples_run(page, sample_study):
    names = {"__name__": "__main__"}
    for kind, code in blocks(page):
        if kind == "python":
            exec(compile(code, str(page), "exec"), names)
        for line in commands(code) if kind == "sh" else ():
            words = [match for word in shlex.split(line, comments=True) for match in sorted(glob(word)) or [word]]  # noqa: PTH207
            assert words[1] in SLOW or main(words[1:]) == 0, line


@each(PAGES)
def test_every_option_and_import_that_is_shown_exists(page, capsys):
    for kind, code in blocks(page):
        assert kind.removesuffix(" not-run") in ("sh", "python") or not commands(code) or kind == "text", code
        for line in commands(code):
            _, name, *_ = line.split()
            if name[0].islower():
                assert main([name, "--help"]) == 0, line
                options = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", capsys.readouterr().out))
                assert set(re.findall(r"(?<=[ \[])--?[a-z][\w-]*", line.partition(" #")[0])) <= options, line
        for node in ast.walk(ast.parse(code)) if kind == "python not-run" else ():
            if isinstance(node, ast.ImportFrom) and re.match(r"craniofacial\.(?!scene|gui)", node.module):
                exec(ast.unparse(node), {})


@each(PAGES)
def test_every_link_leads_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in headings]


def test_every_command_is_in_the_overview():
    overview = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"`{name}`" not in overview] == []
