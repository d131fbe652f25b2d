"""A stack of problems is solved as each would be alone."""

import numpy as np
from support import near

from fitline.numerics.solve import explained_sum_of_squares, solve_stack


def test_a_stack_agrees_with_lapack_and_marks_the_problems_that_it_cannot_solve():
    tables = np.random.default_rng(0).normal(size=(6, 30, 4))  # the ones, two regressors, y
    tables[..., 0] = 1
    tables[1, :, 2] = 2 * tables[1, :, 1]
    tables[2, :, 2] = tables[2, :, 1] + 1e-4 * tables[2, :, 2]
    tables[3] = 0
    no_shifts = np.tile(np.eye(4), (6, 1, 1))

    fits, solved = solve_stack(tables.mT @ tables, 3, no_shifts, np.array([1.0, 0, 0]))

    assert solved.tolist() == [True, False, False, False, True, True]
    explained = explained_sum_of_squares(fits.theta[solved], fits.constant[solved])
    for problem, sum_sq in zip(np.flatnonzero(solved), explained, strict=True):
        x, y = tables[problem, :, :3], tables[problem, :, 3]
        coef, (rss,), *_ = np.linalg.lstsq(x, y)
        assert fits.coef[problem] == near(coef)
        assert fits.rss[problem] == near(rss)
        assert fits.factor[problem] @ fits.factor[problem].T == near(np.linalg.inv(x.T @ x))
        assert sum_sq == near(np.sum((x @ coef - y.mean()) ** 2))
