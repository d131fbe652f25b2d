"""A method that is registered appears everywhere, with no other change."""

import ast
import subprocess
import sys

from support import EXAMPLES, ROOT

from fitline.estimate.method import METHODS

# Least squares with every coefficient times a factor. The command is built on import, so the
# method is tried in a process of its own.
SCRIPT = """
import json, sys, contextlib, io
from dataclasses import dataclass
import numpy as np
import fitline as fl
from fitline.estimate.method import Method, register
from fitline.messages.catalogue import templates
from fitline.settings import setting

@register
@dataclass(frozen=True)
class Scaled(Method):
    factor: float = setting(float, "By how much.", "X", default=0.5)
    name, finds, has_tests = "scaled", ("factor",), False

    def estimate(self, ols, rows):
        theta = ols.solution.theta + (self.factor - 1) * ols.uncentred(ols.solution.theta)
        return ols.moved_to(theta, ols.solution.rss, df_tests=np.nan).detailing(factor=self.factor)

templates("en", "methods")["method.scaled"] = "Scaled by {factor}"
from fitline.cli import main
from fitline.sklearn import Regressor

data, model = sys.argv[1:]
ols = fl.fit(data=data)
with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
    main(["fit", data, "--method", "scaled", "--factor", "3", "--save", model])
assert "Scaled by 3" in out.getvalue()
assert np.allclose(fl.load(model).coef, 3 * ols.coef) and fl.load(model).details.factor == 3
assert ols.details.factor is None
assert np.allclose(Regressor("scaled").fit([[1], [2], [3]], [2, 4, 6.0]).coef_, 1)
bias = fl.simulate(x=range(9), coef=[0, 2], sigma=1e-9, methods="scaled", replications=5)["bias"]
assert np.allclose(bias, [0, -1], atol=1e-6)
"""


def test_a_registered_method_appears_everywhere(tmp_path):
    arguments = [sys.executable, "-c", SCRIPT, EXAMPLES / "yield.csv", tmp_path / "m.json"]
    assert subprocess.run(arguments, capture_output=True, text=True).stderr == ""


def test_every_file_of_methods_is_registered():
    files = {path.stem for path in (ROOT / "src" / "fitline" / "methods").glob("[a-z]*.py")}
    assert files | {"ols"} == {kind.name for kind in METHODS.values()}


def test_nothing_compares_a_method_s_name():
    compared = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "src").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Compare)
        and any(getattr(part, "value", None) in list(METHODS) for part in ast.walk(node))
    ]
    assert compared == []
