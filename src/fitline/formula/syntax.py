"""The one grammar of formulas and of arithmetic. It builds a tree and executes nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from rich.cells import cell_len

from fitline.errors import ModelError
from fitline.messages import Message, quote

MOST_CHARACTERS = 100_000
MOST_DEPTH = 50

NAME = r"\.?[^\W\d][\w.]*|\d+(?![eE][-+]?\d)[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:`(?P<quoted>(?:[^`]|``)*)`|(?P<text>"[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’)
    |(?P<name>{NAME})
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<sign>\*\*|[<>=!]=|<>|&&|\|\||\S))""",
    re.VERBOSE,
)
_AS_TYPED = str.maketrans("～＋－−＊×／：＾（），＝｛｝", "~+--**/:^(),={}")
_BINDING = {"+": 1, "*": 2, "/": 2, ":": 3, "neg": 4, "^": 5}


class Node(NamedTuple):
    """`op` is an operator, `column`, `number`, `text`, `dot`, `call` or `keyword`.

    A difference is a sum with a negated part, so that a long formula makes a flat tree.
    """

    op: str
    args: tuple["Node", ...] = ()
    value: str = ""

    def walk(self) -> Iterator["Node"]:
        """Every node, parts before wholes."""
        for arg in self.args:
            yield from arg.walk()
        yield self

    def columns(self) -> list[str]:
        return [node.value for node in self.walk() if node.op == "column"]

    def text(self, backticks: bool = False) -> str:
        """As the user would write it; with `backticks`, as it can be parsed again."""
        if self.op == "column":
            plain = not backticks or re.fullmatch(NAME, self.value)
            return self.value if plain else "`" + self.value.replace("`", "``") + "`"
        if self.op in ("number", "dot", "text"):
            return f'"{self.value}"' if self.op == "text" else self.value
        if self.op in ("call", "keyword"):
            inside = ", ".join(arg.text(backticks) for arg in self.args)
            return f"{self.value}({inside})" if self.op == "call" else f"{self.value}={inside}"
        parts = [self._operand(position, backticks) for position in range(len(self.args))]
        if self.op == "+":
            signed = [
                f" - {part[1:]}" if arg.op == "neg" else f" + {part}"
                for arg, part in zip(self.args, parts, strict=True)
            ]
            return parts[0] + "".join(signed[1:])
        return "-" + parts[0] if self.op == "neg" else self.op.join(parts)

    def _operand(self, position: int, backticks: bool) -> str:
        arg = self.args[position]
        inner, outer = _BINDING.get(arg.op, 9), _BINDING[self.op]
        groups_itself = position == (self.op == "^")
        bare = inner > outer or (inner == outer and groups_itself and self.op != "+")
        return arg.text(backticks) if bare else f"({arg.text(backticks)})"


def column(name: str) -> Node:
    return Node("column", (), name)


def power(base: Node, exponent: int) -> Node:
    return base if exponent == 1 else Node("^", (base, Node("number", (), str(exponent))))


def parse_formula(text: str) -> tuple[Node, Node]:
    """The two sides of `response ~ terms`."""
    parser = Parser(text)
    response = parser.sum()
    parser.expect("~", "tilde")
    terms = parser.sum()
    parser.finish()
    return response, terms


def parse_expression(text: str) -> Node:
    parser = Parser(text)
    node = parser.sum()
    parser.finish()
    return node


def check_backticks(text: str, names: tuple[str, ...]) -> None:
    """Refuse text that spells out a column's name but would be read as something else."""
    bare = re.sub(r"`[^`]*`|\"[^\"]*\"", "\0", text)
    for name in sorted((name.strip() for name in names if name in text), key=len, reverse=True):
        awkward = re.search(r"[^\W\d]", name) and not re.fullmatch(NAME, name)
        if awkward and re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", bare):
            raise ModelError(
                "needs_backticks", name=quote(name), quoted=column(name).text(backticks=True)
            )


class Parser:
    """Precedence climbing, with R's precedences."""

    what = "formula"
    has_keywords = True  # as in C(g, ref="b")

    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise ModelError("formula_too_long", most=MOST_CHARACTERS)
        self.source, self.at, self.depth = text, 0, 0
        self.tokens: list[tuple[str, str, int]] = []
        for match in _TOKEN.finditer(text.rstrip()):
            kind = match.lastgroup or ""
            value = match[kind].translate(_AS_TYPED) if kind == "sign" else match[kind]
            self.tokens.append(
                (kind, "^" if match[0].strip() == "**" else value, match.start(kind))
            )
        self.tokens.append(("end", "", len(text)))

    def sum(self) -> Node:
        parts = [self.operand(2)]
        while sign := self.take("+", "-"):
            part = self.operand(2)
            parts.append(part if sign == "+" else Node("neg", (part,)))
        return parts[0] if len(parts) == 1 else Node("+", tuple(parts))

    def bracketed(self) -> Node:
        return self.sum()

    def operand(self, binding: int) -> Node:
        depth = self.depth
        self.deepen()
        if sign := self.take("-", "+"):
            node = self.operand(max(binding, _BINDING["neg"]))
            node = Node("neg", (node,)) if sign == "-" else node
        else:
            node = self.atom()
        while op := self.take(*(op for op in "*/:^" if _BINDING[op] >= binding)):
            self.deepen()
            node = Node(op, (node, self.operand(_BINDING[op] + (op != "^"))))
        self.depth = depth
        return node

    def atom(self) -> Node:
        if bracket := self.take("(", "{"):
            inner = self.bracketed()
            self.expect(")" if bracket == "(" else "}", "bracket")
            return inner if bracket == "(" else Node("call", (inner,), "I")
        if self.take("."):
            return Node("dot", (), ".")
        kind, value, _ = self.tokens[self.at]
        if kind in ("sign", "end"):
            self.fail("operand")
        self.at += 1
        if kind == "name" and self.take("("):
            return self.call(value.removeprefix("np.").removeprefix("numpy."))
        if kind == "name" and self.has_keywords and self.take("="):
            return Node("keyword", (self.operand(2),), value)
        if kind in ("name", "quoted"):
            return column(value.replace("``", "`"))
        return Node(kind, (), value[1:-1] if kind == "text" else value)

    def call(self, name: str) -> Node:
        args = [self.sum()]
        while self.take(","):
            args.append(self.sum())
        self.expect(")", "bracket")
        return Node("call", tuple(args), name)

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            self.fail("depth", most=MOST_DEPTH)

    def take(self, *signs: str) -> str:
        kind, value, _ = self.tokens[self.at]
        if kind != "sign" or value not in signs:
            return ""
        self.at += 1
        return value

    def expect(self, sign: str, problem: str) -> None:
        if not self.take(sign):
            self.fail(problem, sign=sign)

    def finish(self) -> None:
        if self.tokens[self.at][0] != "end":
            self.fail("operator")

    def fail(self, problem: str, **values: object) -> NoReturn:
        position = self.tokens[self.at][2]
        before, after = self.source[max(0, position - 50) : position], self.source[position:][:25]
        shown = re.sub(r"\s", " ", before + after)
        raise ModelError(
            "formula_syntax",
            what=Message(f"syntax.{self.what}"),
            text=shown,
            indent=" " * cell_len(before),
            problem=Message(f"syntax.{problem}", **values),
        )
