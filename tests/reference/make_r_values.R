# Writes r_values.json, so that the tests need no R. Run it from this folder.
suppressMessages({
  library(MASS); library(robustbase); library(sandwich); library(lmtest); library(car)
})
set.seed(1)
n <- 60
d <- data.frame(a = round(runif(n, 1, 9), 2), b = round(rnorm(n), 2), g = rep(c("p", "q", "r"), 20))
d$w <- round(runif(n, 0.5, 4), 1)
d$site <- rep(1:12, each = 5)
d$y <- round(2 + d$a - 3 * d$b + (d$g == "q") + as.numeric(arima.sim(list(ar = 0.4), n)), 3)
d$wild <- d$y + replace(numeric(n), c(5, 17, 40), c(15, -9, 22))
d$far <- replace(d$a, c(8, 9), c(40, 45))

result <- function(coefs, cov, ...) list(coef = unname(coefs), se = unname(sqrt(diag(cov))), ...)
sandwiches <- function(m) {
  covs <- list(
    hc0 = vcovHC(m, "HC0"), hc1 = vcovHC(m, "HC1"), hc2 = vcovHC(m, "HC2"), hc3 = vcovHC(m, "HC3"),
    cluster = vcovCL(m, cluster = d$site, type = "HC1"),
    hac = NeweyWest(m, lag = 3, prewhite = FALSE, adjust = TRUE)
  )
  lapply(covs, function(v) result(coef(m), v, f = waldtest(m, vcov = v)$F[2]))
}
linear <- function(m) {
  s <- summary(m)
  result(coef(m), vcov(m),
    sigma = s$sigma, r_squared = s$r.squared, adj_r_squared = s$adj.r.squared,
    f = unname(s$fstatistic[1]), log_likelihood = as.numeric(logLik(m)), aic = AIC(m), bic = BIC(m),
    sandwich = sandwiches(m), vif = unname(vif(update(m, . ~ a + b + far))),
    leverage = unname(hatvalues(m)), studentized = unname(rstudent(m)),
    cooks_distance = unname(cooks.distance(m)), dffits = unname(dffits(m)), dfbetas = unname(dfbetas(m))
  )
}
mm <- function(formula, ...) {
  control <- lmrob.control(refine.tol = 1e-12, rel.tol = 1e-12, k.max = 5000, max.it = 500, best.r.s = 10)
  m <- do.call(lmrob, list(formula, d, control = control, ...))
  result(coef(m), vcov(m), scale = m$scale)
}
ols <- lm(y ~ a + b + g, d)
huber <- rlm(wild ~ a + b + g, d, acc = 1e-13, maxit = 500)
gls <- lm.gls(y ~ a + b, d, W = 0.4^abs(outer(1:n, 1:n, "-")), inverse = TRUE)
test <- function(t) unname(c(t$statistic, t$p.value))

values <- list(
  data = d, ols = linear(ols), weighted = linear(lm(y ~ a + b + g, d, weights = w)),
  huber = list(coef = unname(coef(huber)), scale = huber$s),
  gls = list(coef = unname(coef(gls))),
  ridge = list(coef = unname(coef(lm.ridge(y ~ a + b + g, d, lambda = 7)))),
  mm = mm(wild ~ a + b + g), mm_far = mm(wild ~ far + b),
  mm_weighted = mm(wild ~ a + b, weights = d$w),
  breusch_pagan = test(bptest(ols)), breusch_godfrey = test(bgtest(ols)),
  durbin_watson = test(dwtest(ols)), shapiro = test(shapiro.test(rstandard(ols))),
  reset = test(resettest(ols, power = 2)),
  bonferroni = unname(outlierTest(lm(wild ~ a + b + g, d))$bonf.p[1])
)
writeLines(jsonlite::toJSON(values, dataframe = "columns", auto_unbox = TRUE, digits = 13), "r_values.json")
