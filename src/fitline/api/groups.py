"""The result of fitting one model to each group."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from fitline.analysis.fitted import FittedModel
from fitline.analysis.group_prediction import predict_by_group
from fitline.analysis.group_tables import GroupTables
from fitline.api.fit import Fit
from fitline.errors import DataError, audience_for
from fitline.estimate.groups.data import GroupedData
from fitline.messages import Audience, listing, quote
from fitline.render.document import Part
from fitline.render.files import PathLike, writing
from fitline.render.group_summary import group_parts, verdict
from fitline.render.html import as_html
from fitline.render.text import as_text
from fitline.sources.columns import label_of
from fitline.sources.inputs import like_input, open_new

_SHOWN_GROUPS = 30


class UnknownGroup(DataError, KeyError):
    """As a mapping raises it."""


class Groups(Mapping[Any, Fit]):
    """A mapping from each group's value (a tuple, for several columns) to its ordinary `Fit`.

    A group that is too small or singular has nulls in the tables, and a `reason`.
    """

    def __init__(self, data: GroupedData) -> None:
        self._data, self._tables = data, GroupTables(data)
        self._fits: dict[int, Fit | DataError] = {}

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return self._data.by + self._data.model.inputs

    def coefficients(self, level: float = 0.95) -> pl.DataFrame:
        """The group columns, then those of `Fit.coefficients`."""
        return self._tables.coefficients(level)

    def statistics(self) -> pl.DataFrame:
        """The group columns, the fields of `Fit.statistics`, and the `reason` for any nulls."""
        return self._tables.statistics(Audience())

    def same_slopes(self) -> pl.DataFrame:
        """The F test that only the intercepts differ: `df, df_residual, f, p_value`."""
        return self._tables.same_slopes()

    def predict(
        self, new: Any, level: float = 0.95, weights: Any = None, approximate: bool = False
    ) -> Any:
        """`Fit.predict`, with each row sent to its group. Null where that has no fit."""
        return like_input(
            pl.concat(self.predict_blocks(new, level, weights, approximate, False)), new
        )

    def predict_blocks(
        self,
        new: Any,
        level: float = 0.95,
        weights: Any = None,
        approximate: bool = False,
        carry: bool = True,
    ) -> Iterator[pl.DataFrame]:
        """`predict` a block at a time. `carry` keeps the input's columns."""
        source = open_new(new, self.inputs)
        return predict_by_group(
            self._data, source, self._models, weights, level, approximate, carry
        )

    def summary(self, level: float = 0.95, lang: str = "en") -> str:
        return as_text(self._overview(level, audience_for(lang)))

    def report(
        self, path: PathLike, lang: str = "en", *, level: float = 0.95, command: str | None = None
    ) -> None:
        """Write one offline HTML page with the groups side by side."""
        from fitline.render.group_report import MOST_LINES, group_report

        first = self._models(range(min(len(self), MOST_LINES)))
        with writing(path, [origin.path for origin in self._data.source.origins]) as draft:
            draft.write_text(
                group_report(self._tables, first, level, audience_for(lang), command),
                encoding="utf-8",
            )

    def _overview(self, level: float, lang: Audience) -> list[Part]:
        parts = group_parts(self._tables, level, lang, _SHOWN_GROUPS)
        return [verdict(self._tables, level, lang), *parts]

    def _load(self, groups: Iterable[int]) -> None:
        for group, outcome in self._data.fitted(
            [group for group in groups if group not in self._fits]
        ):
            self._fits[group] = (
                outcome if isinstance(outcome, DataError) else Fit(FittedModel(*outcome))
            )

    def _models(self, groups: Iterable[int]) -> dict[int, FittedModel]:
        self._load(wanted := list(groups))
        return {group: fit._model for group in wanted if isinstance(fit := self._fits[group], Fit)}

    def _find(self, key: Any) -> int | None:
        return self._data.index.get(tuple(map(label_of, key if isinstance(key, tuple) else (key,))))

    def __getitem__(self, key: Any) -> Fit:
        if (group := self._find(key)) is None:
            raise UnknownGroup("unknown_group", group=quote(key), groups=listing(self))
        self._load([group])
        if isinstance(fit := self._fits[group], DataError):
            raise DataError("group_failed", group=quote(key), reason=fit.message)
        return fit

    def __contains__(self, key: Any) -> bool:
        return self._find(key) is not None

    def __iter__(self) -> Iterator[Any]:
        keys = self._tables.keys
        return iter(keys.rows() if keys.width > 1 else keys.to_series())

    def __len__(self) -> int:
        return len(self._data.index)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(self._overview(0.95, Audience()))
