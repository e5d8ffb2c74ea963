# SPDX-License-Identifier: MIT
"""The Python package's signatures and docstrings as a page, read from its source."""

import ast
import copy
import textwrap
from collections.abc import Iterator
from pathlib import Path

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


class Page:
    def __init__(self, package: Path) -> None:
        modules = {path.stem: ast.parse(path.read_bytes()) for path in package.glob("*.py")}
        self.undocumented: list[str] = []
        self._top = modules["__init__"]
        self._definitions = {
            node.name: node
            for module in modules.values()
            for node in module.body
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }
        [self._public] = [
            ast.literal_eval(node.value)
            for node in self._top.body
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
        ]

    def text(self) -> str:
        parts = ["# interop_media {#python}", "[TOC]", ast.get_docstring(self._top) or ""]
        for name in sorted(self._public, key=self._place):
            node = self._definitions[name]
            parts += [f"## {name} {{#{type(node).__name__}_{name}}}", *self._entry(name, node)]
            if isinstance(node, ast.ClassDef):
                parts += self._members(name, node)
        return "\n\n".join(parts) + "\n"

    def _place(self, name: str) -> int:
        """Functions, then classes, then exceptions."""
        node = self._definitions[name]
        if not isinstance(node, ast.ClassDef):
            return 0
        return 2 if "Error" in name + "".join(map(ast.unparse, node.bases)) else 1

    def _prose(self, name: str, docstring: str | None) -> str:
        if not docstring:
            self.undocumented.append(f"interop_media.{name}")
        return docstring or ""

    def _is_hidden(self, base: ast.expr) -> bool:
        name = ast.unparse(base)
        return name.startswith("_") or (name in self._definitions and name not in self._public)

    def _entry(self, name: str, node: Definition) -> list[str]:
        bare = copy.copy(node)
        bare.body, bare.decorator_list = [], []
        if isinstance(bare, ast.ClassDef):
            bare.bases = [base for base in bare.bases if not self._is_hidden(base)]
        signature = ast.unparse(bare).rstrip(":")
        if bare.name != name and "property" in map(ast.unparse, node.decorator_list):
            signature = f"{bare.name}: {signature.partition(' -> ')[2]}"
        signature = textwrap.fill(signature, 100, subsequent_indent="    ")
        return [f"~~~{{.py}}\n{signature}\n~~~", self._prose(name, ast.get_docstring(node))]

    def _members(self, owner: str, node: ast.ClassDef) -> Iterator[str]:
        for member, following in zip(node.body, [*node.body[1:], None], strict=True):
            if isinstance(member, ast.AnnAssign) and ast.unparse(member.target)[0] != "_":
                name = f"{owner}.{ast.unparse(member.target)}"
                docstring = ast.get_docstring(ast.Module([following] if following else [], []))
                yield f"### {name}"
                yield f"`{ast.unparse(member.annotation)}`: {self._prose(name, docstring)}"
            elif isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef) and is_shown(member):
                yield f"### {owner}.{member.name}".replace("__", "\\_\\_")
                yield from self._entry(f"{owner}.{member.name}", member)
        for base in node.bases:
            inherited = self._definitions.get(ast.unparse(base))
            if self._is_hidden(base) and isinstance(inherited, ast.ClassDef):
                yield from self._members(owner, inherited)


def is_shown(method: Function) -> bool:
    if method.name.startswith("__"):
        return bool(ast.get_docstring(method))
    return not method.name.startswith("_")
