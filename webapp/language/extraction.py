"""Finding in Python source the patterns of the sentences that it can format."""

import ast
import re
from collections.abc import Iterator
from itertools import count, product
from typing import NamedTuple

_PROSE = re.compile(r"[A-Za-z]{2}[,:.]? +\S|\S +\(?[A-Za-z]{2}|^[A-Z][a-z]+\.?$")
_CODE = re.compile(
    r"""
    ^(SELECT|UPDATE|DELETE|INSERT|PRAGMA|CREATE|SET|ALTER|SHOW)\ |COLLATE|::jsonb|^/\*  # SQL
    |</|\\[dsw]|\(\?  # HTML, and regular expressions
    |^text/|^private,|^default-src  # headers
    |^[A-Z/]+(\ [A-Z/]+)+$|^\.\w+\ \.  # keys in instruments' files, and lists of endings
    """,
    re.VERBOSE,
)
_NUMBERS = ("len", "round", "rounded", "int", "sum")
_NOT_FOR_READERS = re.compile(
    r"(log\.\w+|re\.\w+|print|\w*gettext\w*|_|(Runtime|Assertion|Type|NotImplemented)Error)$"
)
_API_DOCS = ("help_text", "description")
_MOST_VARIANTS = 8


class Slot(NamedTuple):
    kind: str
    source: str


Parts = tuple[str | Slot, ...]


def patterns(source: str, documents_api: bool = False) -> Iterator[tuple[str, list[str]]]:
    """Each pattern, with the expressions that fill it."""
    for node in _texts(ast.parse(source), documents_api):
        for parts in _variants(node):
            numbers = count()
            text = "".join(
                part if isinstance(part, str) else f"{{{next(numbers)}{part.kind}}}"
                for part in parts
            ).strip()
            literal = "".join(part if isinstance(part, str) else "0" for part in parts).strip()
            if _PROSE.search(literal) and not _CODE.search(literal):
                yield text, [part.source for part in parts if isinstance(part, Slot)]


def _texts(node: ast.AST, documents_api: bool) -> Iterator[ast.expr]:
    match node:
        case ast.Expr(ast.Constant()) | ast.Assert():
            return
        case ast.Call(func) if _NOT_FOR_READERS.match(ast.unparse(func)):
            return
        case ast.Call(ast.Attribute(ast.Constant(), "split")):
            return
        case ast.keyword(name) if documents_api and name in _API_DOCS:
            return
        case ast.expr() if _is_text(node) and not isinstance(node, ast.IfExp):
            yield node
            parts = {part for variant in _variants(node) for part in variant}
            for slot in sorted(part.source for part in parts if isinstance(part, Slot)):
                yield from _texts(ast.parse(f"({slot})", mode="eval"), documents_api)
            return
    for child in ast.iter_child_nodes(node):
        yield from _texts(child, documents_api)


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case ast.Call(ast.Name("counted"), [_, ast.Constant()]):
            return True
        case ast.BinOp(left, ast.Add() | ast.Mult(), right) | ast.IfExp(_, left, right):
            return _is_text(left) or _is_text(right)
    return False


def _variants(node: ast.expr) -> list[Parts]:
    match node:
        case ast.Constant(str(text)):
            return [(text,)]
        case ast.JoinedStr(values):
            return _joined(values)
        case ast.FormattedValue(value, _, ast.JoinedStr([*_, ast.Constant(str(spec))])):
            is_number = spec[-1] in ",%defg" and not re.search("%[a-zA-Z]", spec)
            return [(Slot(":n" * is_number, ast.unparse(value)),)]
        case ast.FormattedValue(value):
            return _variants(value)
        case ast.BinOp(ast.Constant("s"), ast.Mult()):
            return [("(s)",)]
        case ast.BinOp(left, ast.Mult()) if _is_text(left):
            return [*_variants(left), ()]
        case ast.BinOp(left, ast.Add(), right) if _is_text(node):
            return _joined([left, right])
        case ast.IfExp(_, body, other) if _is_text(node):
            return _variants(body) + _variants(other)
        case ast.Call(ast.Name("counted"), [number, thing]):
            head = Slot(":n", ast.unparse(number))
            return [(head, " ", *parts, "(s)") for parts in _variants(thing)]
        case ast.Call(ast.Name(name)) if name in (*_NUMBERS, "listed"):
            return [(Slot(":list" if name == "listed" else ":n", ast.unparse(node)),)]
    return [(Slot("", ast.unparse(node)),)]


def _joined(nodes: list[ast.expr]) -> list[Parts]:
    """Past a few variants, each choice becomes a slot, and its phrases patterns of their own."""
    choices = [_variants(node) for node in nodes]
    if len(list(product(*choices))) > _MOST_VARIANTS:
        values = [node.value if isinstance(node, ast.FormattedValue) else node for node in nodes]
        choices = [
            some if len(some) == 1 else [(Slot("", ast.unparse(value)),)]
            for some, value in zip(choices, values, strict=True)
        ]
    return [sum(parts, ()) for parts in product(*choices)]
