# SPDX-License-Identifier: MIT
"""comments.py HEADER: prints a public header with its plain comments as Doxygen's.

The first comment is the file's. One above a declaration is that declaration's, and also describes
the functions that follow it with no empty line between. One after a member is that member's.
"""

import re
import sys
from pathlib import Path

COMMENT = re.compile(r"/\*(?:\*<?)?(.*?)\*/", re.DOTALL)
FUNCTION = re.compile(r"(?!typedef| )[\w *]*?\b(interop_\w+)\(")
# Outside backticks, these mean something to Doxygen or to Markdown.
SPECIAL = re.compile(r"`[^`]*`|([<>#@\\%&$|]|--+|::)")


def escape(text: str) -> str:
    return SPECIAL.sub(lambda found: f"\\{found[0]}" if found[1] else found[0], text)


def as_markdown(body: str) -> str:
    """An indented paragraph is a table or an example, and keeps its columns."""
    paragraphs = re.sub(r"\n[ \t]*\* ?", "\n", body).split("\n\n")
    return "\n\n".join(
        re.sub(r"(?m)^(?=.)", "    ", each) if each.startswith("  ") else escape(each)
        for each in paragraphs
    ).replace("\n", "\n * ")


def convert_comments(text: str) -> str:
    is_first = True

    def convert(comment: re.Match[str]) -> str:
        nonlocal is_first
        before = text[text.rfind("\n", 0, comment.start()) + 1 : comment.start()]
        if comment[1].startswith((" SPDX", " ----", " clang-format", " NOLINT")):
            return "\n" * comment[0].count("\n")
        # One that stands alone, with an empty line below, describes no one declaration.
        if not is_first and not before.strip() and text.startswith("\n\n", comment.end()):
            return comment[0].replace("/**", "/*", 1)
        opening = "/** @file\n *" if is_first else "/**<" if before.strip() else "/**"
        is_first = False
        return f"{opening}{as_markdown(comment[1])} */"

    return COMMENT.sub(convert, text)


def share_comments(text: str) -> str:
    lines = text.split("\n")
    leader, has_comment = None, False
    for number, line in enumerate(lines):
        function = FUNCTION.match(line)
        if function and has_comment:
            leader = function[1]
        elif function and leader:
            lines[number] = f"/** Described with {leader}(). @details @copydoc {leader} */ {line}"
        elif not line:
            leader = None
        # A long declaration may have its type on a line of its own.
        is_type = bool(re.fullmatch(r"\w[\w *]*", line))
        has_comment = (line.endswith("*/") and line.startswith(("/**", " *"))) or (
            has_comment and is_type
        )
    return "\n".join(lines)


if __name__ == "__main__":
    print(share_comments(convert_comments(Path(sys.argv[1]).read_text(encoding="utf-8"))))
