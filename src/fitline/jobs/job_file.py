"""A job as JSON, and back. docs/jobs.md describes the format."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_origin

from fitline.errors import DataError, require_one_of
from fitline.estimate.method import method_settings
from fitline.jobs.job import Estimator, Job, ModelOptions, NewFile
from fitline.messages import listing, quote, wanted
from fitline.questions.question import QUESTIONS
from fitline.settings import Setting, settings_of
from fitline.sources.arguments import PathLike
from fitline.sources.files.options import ReadOptions
from fitline.storage.plain_json import as_json

FORMAT, FORMAT_VERSION = "fitline job", 1
MOST_BYTES = 2**24

_PARTS = {"reading": ReadOptions, "model": ModelOptions, "new_file": NewFile}


def dumps(job: Job, folder: Path | None = None) -> str:
    """With its paths relative to `folder`, so that the job can be moved along with its data."""
    if folder is not None:
        job = job.with_paths(lambda path: _relative(path, folder))
    parts = {name: _given(getattr(job, name)) for name in _PARTS}
    parts["estimator"] = _given(job.estimator) | dict(job.estimator.settings)
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "question": {"name": job.question.name, **_given(job.question)},
        **_given(job),
        **{name: part for name, part in parts.items() if part},
    }
    return as_json(record) + "\n"


def load(path: PathLike) -> Job:
    """Open a job, whose paths are relative to its own folder."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            job = loads(file.read(MOST_BYTES), str(path))
    except OSError as error:
        raise DataError("cannot_open", path=path, reason=error.strerror) from None
    return job.with_paths(
        lambda given: given if given == "-" else str(path.parent / Path(given).expanduser())
    )


def loads(text: str | bytes, name: str = "JSON") -> Job:
    """`name` is what an error calls it."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError("job_not_json", file=name, reason=str(error)) from None
    if not isinstance(record, dict) or record.pop("format", None) != FORMAT:
        raise DataError("not_a_job", file=name)
    if record.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise DataError("job_newer", file=name)
    reader = _Reader(name)
    asked = reader.part(record, "question")
    require_one_of("question", kind := asked.pop("name", None), QUESTIONS)
    parts = {key: reader.build(of, reader.part(record, key)) for key, of in _PARTS.items()}
    question, estimator = (
        reader.build(QUESTIONS[kind], asked),
        reader.estimator(reader.part(record, "estimator")),
    )
    job: Job = reader.build(Job, record, question=question, estimator=estimator, **parts)
    reader.refuse_unused_parts(job)
    return job


def _given(part: Any) -> dict[str, Any]:
    """The settings that are not at their defaults, by their names as options."""
    return {
        setting.name or field: value
        for field, (setting, default) in settings_of(part).items()
        if (value := getattr(part, field)) != default
    }


def _relative(path: str, folder: Path) -> str:
    with suppress(ValueError):  # on Windows, there is no way from one drive to another
        path = path if path == "-" else os.path.relpath(Path(path).expanduser(), folder)
    return path.replace(os.sep, "/")


class _Reader:
    """People edit jobs, so each fault is named."""

    def __init__(self, name: str) -> None:
        self._name = name

    def part(self, record: dict[str, Any], key: str) -> dict[str, Any]:
        part = record.pop(key, {})
        if not isinstance(part, dict):
            raise self._wrong_form(key, part, dict)
        return part

    def build(self, kind: Any, saved: Mapping[str, Any], **others: Any) -> Any:
        known = {own.name or field: (field, own) for field, (own, _) in settings_of(kind).items()}
        for key in saved.keys() - known.keys():
            raise DataError("job_key", file=self._name, key=quote(key), known=listing(known, 30))
        given = {key: value for key, value in saved.items() if value is not None}
        return kind(
            **{known[key][0]: self._value(key, v, known[key][1]) for key, v in given.items()},
            **others,
        )

    def estimator(self, saved: dict[str, Any]) -> Estimator:
        settings = {
            key: self._value(key, saved.pop(key), own)
            for key, own in method_settings().items()
            if key in saved
        }
        estimator: Estimator = self.build(Estimator, saved, settings=settings)
        return estimator

    def refuse_unused_parts(self, job: Job) -> None:
        question = job.question
        used = {
            "model": question.takes == "model",
            "estimator": question.takes != "data",
            "new_file": any(own.or_file for own, _ in settings_of(question).values()),
        }
        for key in (key for key, is_used in used.items() if not is_used):
            if (part := getattr(job, key)) != type(part)():
                raise DataError("job_part", file=self._name, key=quote(key), question=question.name)

    def _value(self, key: str, value: Any, setting: Setting) -> Any:
        try:
            return _in_form(value, setting.form)
        except (TypeError, OverflowError):
            raise self._wrong_form(key, value, setting.form) from None

    def _wrong_form(self, key: str, value: Any, form: Any) -> DataError:
        name = (get_origin(form) is list and "list") or getattr(form, "__name__", "dict")
        return DataError(
            "job_value",
            file=self._name,
            key=quote(key),
            wanted=wanted(name),
            value=quote(json.dumps(value)),
        )


def _in_form(value: Any, form: Any) -> Any:
    """The value as a setting of this form holds it, or a TypeError."""
    if get_origin(form) is list:
        return tuple(
            _in_form(item, get_args(form)[0])
            for item in (value if isinstance(value, list) else [value])
        )
    if form is str and type(value) in (str, int, float):
        return str(value)
    if form is float and type(value) in (int, float):
        return float(value)
    if form in (int, bool) and type(value) is form:
        return value
    if form in (dict, dict | list) and isinstance(value, form):
        columns = value.values() if isinstance(value, dict) else value
        cells = (cell for c in columns for cell in (c if isinstance(c, list) else [c]))
        if not any(isinstance(cell, dict | list) for cell in cells):
            return value
    raise TypeError
