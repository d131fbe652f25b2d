"""A whole piece of work as plain values, and the one function that answers it."""

from fitline.jobs.answering import answer
from fitline.jobs.job import ChosenRows, Estimator, Job, ModelOptions, NewFile
from fitline.jobs.job_file import dumps, load, loads

__all__ = [
    "ChosenRows",
    "Estimator",
    "Job",
    "ModelOptions",
    "NewFile",
    "answer",
    "dumps",
    "load",
    "loads",
]
