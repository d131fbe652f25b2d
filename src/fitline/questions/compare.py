"""Which of these models is better?"""

from collections.abc import Sequence
from dataclasses import dataclass

from fitline.analysis.compare import compare
from fitline.errors import UsageError, listening
from fitline.estimate.notes import notes_on
from fitline.questions import shared_settings as shared
from fitline.questions.answer import Answer, TableAnswer
from fitline.questions.question import Question, Subject, register
from fitline.settings import setting


@register
@dataclass(frozen=True)
class Compare(Question):
    """Put models side by side, each with its F test against the one before it.

    Example: `fitline compare examples/yield.csv "yield_pct ~ 1" "yield_pct ~ temperature_c"`
    """

    formulas: Sequence[str] = setting(
        list[str], "One for each model.", "FORMULA...", default=(), positional=True
    )

    name = "compare"
    topic = shared.FITTING
    takes = "estimator"
    offers = ("json", "out")

    def __post_init__(self) -> None:
        if not self.formulas:
            raise UsageError("no_formulas")

    def answer(self, subject: Subject) -> Answer:
        models = [subject.model(formula) for formula in self.formulas]
        notes = [remark for model in models for remark in notes_on(model.estimate)]
        with listening(notes.append):
            return TableAnswer(subject.audience, compare(models), notes=notes)
