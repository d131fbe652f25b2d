"""How commands take their options: shared groups are declared once, as dataclasses."""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter's fields as parameters of their own."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        _call(command, given)

    parameters = _parameters(command)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    flat = []
    for parameter in inspect.signature(function).parameters.values():
        if _is_group(parameter):
            flat += _parameters(parameter.annotation)
        else:
            flat.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    return flat


def _call(function: Callable[..., Any], given: dict[str, Any]) -> Any:
    return function(
        **{
            name: _call(parameter.annotation, given) if _is_group(parameter) else given[name]
            for name, parameter in inspect.signature(function).parameters.items()
        }
    )


def _is_group(parameter: inspect.Parameter) -> bool:
    return dataclasses.is_dataclass(parameter.annotation)


class Command(TyperCommand):
    """Refuses an option that is given twice, where the last would win in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: Counter[Any] = Counter(self.make_parser(ctx).parse_args(list(args))[2])
        for option, count in given.items():
            if count > 1 and not (option.multiple or option.nargs != 1 or ctx.resilient_parsing):
                raise BadParameter("it takes one value, and is given more than once", ctx, option)
        return super().parse_args(ctx, args)
