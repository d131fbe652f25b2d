"""Conditions on rows, such as `type == "Standard" and conc > 0`. Nothing is executed."""

from fitline.formula.syntax import Node, Parser

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
LOGIC = ("and", "or", "not")
_OTHER_SPELLINGS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "＜": "<", "＞": ">"}
_SIGNS = {"and": ("&", "&&"), "or": ("|", "||"), "not": ("!", "~")}
_FLAGS = {"true": "True", "false": "False"}


def parse_condition(text: str) -> Node:
    """A tree of `LOGIC` over `COMPARISONS`. `in` becomes several equalities."""
    parser = _ConditionParser(text)
    node = parser.bracketed()
    parser.finish()
    return node


class _ConditionParser(Parser):
    what = "condition"
    has_keywords = False

    def bracketed(self) -> Node:
        return self._joined("or")

    def atom(self) -> Node:
        kind, value, _ = self.tokens[self.at]
        if kind == "name" and value.lower() in _FLAGS:
            self.at += 1
            return Node("text", (), _FLAGS[value.lower()])
        return super().atom()

    def _joined(self, op: str) -> Node:
        parts: list[Node] = []
        while not parts or self._take_word(op):
            parts.append(self._joined("and") if op == "or" else self._negated())
        return parts[0] if len(parts) == 1 else Node(op, tuple(parts))

    def _negated(self) -> Node:
        negations = 0
        while self._take_word("not"):
            negations += 1
        node = self._compared()
        return Node("not", (node,)) if negations % 2 else node

    def _compared(self) -> Node:
        left, chain = self.sum(), []
        is_negated = self._take_word("not")
        if self._take_word("in"):
            among = Node("or", tuple(Node("==", (left, item)) for item in self._listed()))
            return Node("not", (among,)) if is_negated else among
        if is_negated:
            self.fail("operator")
        while sign := self.take(*COMPARISONS, *_OTHER_SPELLINGS):  # as in 0 < x <= 5
            chain.append(Node(_OTHER_SPELLINGS.get(sign, sign), (left, left := self.sum())))
        return Node("and", tuple(chain)) if chain else left

    def _listed(self) -> list[Node]:
        closing = {"(": ")", "[": "]"}.get(self.take("(", "[")) or self.fail("bracket", sign="(")
        items = [self.sum()]
        while self.take(","):
            if self.take(closing):
                return items
            items.append(self.sum())
        self.expect(closing, "bracket")
        return items

    def _take_word(self, word: str) -> bool:
        kind, value, _ = self.tokens[self.at]
        is_word = kind == "name" and value.lower() == word
        self.at += is_word
        return is_word or bool(self.take(*_SIGNS.get(word, ())))
