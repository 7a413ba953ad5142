# R's answers for tests/models/test_cox.py and tests/stats/test_kaplan_meier.py.
# From the project's root: Rscript tests/reference/cox.R
library(survival)

answers <- function(file, time, event, times, drop = "patient_id") {
  rows <- read.csv(file.path("../shared/data", file), na.strings = "")
  rows <- na.omit(rows[setdiff(names(rows), drop)])
  outcome <- Surv(rows[[time]], rows[[event]])
  x <- rows[setdiff(names(rows), c(time, event))]
  for (name in names(x)[sapply(x, is.character)]) {
    levels <- unique(x[[name]])
    levels <- levels[order(tolower(levels), method = "radix")]
    x[[name]] <- factor(x[[name]], levels, paste0("=", levels))
  }
  fit <- coxph(outcome ~ ., x, ties = "efron", control = coxph.control(eps = 1e-12, toler.chol = 1e-13))
  curves <- summary(survfit(fit, newdata = x[1:5, ], conf.type = "log-log"), times = times)
  whole <- survfit(outcome ~ 1, conf.type = "log-log")
  observed <- summary(whole, times = times)
  list(
    file = file, time = time, event = event, times = times,
    terms = names(coef(fit)), coefficients = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit)))),
    p = unname(summary(fit)$coefficients[, 5]), limits = unname(exp(confint(fit))),
    survival = t(curves$surv), low = t(curves$lower), high = t(curves$upper),
    concordance = concordance(fit)$concordance,
    kaplan_meier = list(
      survival = observed$surv, low = observed$lower, high = observed$upper, at_risk = observed$n.risk,
      median = unname(quantile(whole, 0.5, conf.int = FALSE))
    )
  )
}

jsonlite::write_json(list(
  colon = answers("cohorts/colon.csv", "time_days", "death", c(180, 365, 1096, 1826, 2900)),
  rotterdam = answers("cohorts/rotterdam.csv", "rfs_days", "rfs_event", c(180, 365, 1826, 3652, 5000)),
  heart_failure = answers("cohorts/heart_failure.csv", "time_days", "death", c(10, 30, 90, 180, 250)),
  heavy_ties = answers("messy/b06_heavy_ties.csv", "time_quarters", "status", c(1, 2, 3, 4)),
  day_zero = answers("messy/b04_zero_times.csv", "time_days", "status", c(0, 30, 90, 365))
), "tests/reference/cox.json", digits = 12, auto_unbox = TRUE)
