"""Classic worked examples, whose values were computed independently."""

from support import EXAMPLES, near, row

import fitline as fl


def test_yield():
    fit = fl.fit("yield_pct ~ temperature_c", EXAMPLES / "yield.csv")
    assert fit.coef == near([-2.739394, 0.4830303])
    found = fit.statistics
    assert [found.rss, found.sigma**2, found.f] == near([7.224242, 0.9030303, 2131.574])
    assert row(fit.coefficients(), "statistic", "lower", "upper", index=1) == near(
        [46.16897, 0.4589044, 0.5071562]
    )
    assert fit.anova()["sum_sq"][2] == near(1932.1)
    predicted = row(fit.predict(125), "fitted", "mean_lower", "mean_upper", "lower", "upper")
    assert predicted == near([57.63939, 56.79499, 58.48380, 55.29098, 59.98780])


def test_scrap_rate_falls():
    fit = fl.fit(data=EXAMPLES / "scrap_rate.csv")
    assert fit.coef == near([4.8125, -1.046429])
    found = fit.statistics
    assert [found.f, found.p_value, found.r] == near([74.12278, 0.000348828, -0.9678879], 2e-6)


def test_spring():
    assert fl.fit(data=EXAMPLES / "spring.csv").coef == near([8.053333, 0.4971429])


def test_free_fall_gives_g():
    fit = fl.fit(data=EXAMPLES / "free_fall.csv", degree=2)
    assert fit.coef == near([0.95, 104.25, 487.5])
    g = row(fit.contrast({"time_s^2": 2}), "estimate", "lower", "upper")
    assert g == near([975.0, 920.21, 1029.79], 1e-5)


def test_animal_volume():
    fit = fl.fit(data=EXAMPLES / "animal_volume.csv")
    assert fit.coef == near([-0.1040461, 0.9880519])
    table = fit.anova(level=0.99)
    assert row(table, "sum_sq", "f", "f_critical") == near([94.09987, 2311.895, 8.530965])
    assert table["sum_sq"][1] == near(0.651240)
    assert row(fit.predict(17.6), "fitted", "lower", "upper") == near(
        [17.28567, 16.83196, 17.73938]
    )
    fitted, upper = row(fit.predict(17.6, approximate=True), "fitted", "upper")
    assert upper - fitted == near(0.39542, 2e-5)


def test_simulation():
    assert fl.fit(data=EXAMPLES / "simulation.csv").coef == near([0.657492, 2.133872])
