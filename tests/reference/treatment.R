# R's answers for weighted Kaplan-Meier curves, the robust weighted log-rank test, and an adjusted hazard ratio.
# From the project's root: Rscript tests/reference/treatment.R
library(survival)
library(jsonlite)
set.seed(1)

n <- 400
x <- round(rnorm(n), 2)
arm <- rbinom(n, 1, plogis(x))
death <- rexp(n, 0.15 * exp(0.7 * x - 0.5 * arm))
last_seen <- runif(n, 2, 12)
cohort <- data.frame(
  x, arm, time = ceiling(10 * pmin(death, last_seen)) / 10, event = as.integer(death < last_seen),
  weight = round(1 / ifelse(arm == 1, plogis(x), plogis(-x)), 2), id = seq_len(n)
)
times <- c(1, 3, 5, 8)
curve <- summary(survfit(Surv(time, event) ~ 1, cohort, weights = weight, id = id, robust = TRUE, conf.type = "log-log"), times)
test <- coxph(Surv(time, event) ~ arm, cohort, weights = weight, robust = TRUE, ties = "breslow")
adjusted <- summary(coxph(Surv(time, event) ~ arm + x, cohort))$conf.int["arm", c(1, 3, 4)]
write_json(list(
  cohort = as.list(cohort), times = times, survival = curve$surv, low = curve$lower, high = curve$upper,
  robust_score = drop(test$rscore), hazard_ratio = unname(adjusted)
), "tests/reference/treatment.json", digits = NA, auto_unbox = TRUE)
