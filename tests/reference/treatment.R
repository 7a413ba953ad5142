# R's answers for weighted Kaplan-Meier curves, the robust weighted log-rank test, an adjusted hazard ratio,
# the doubly robust difference in risk, and the restricted mean.
# From the project's root: Rscript tests/reference/treatment.R
library(survival)
library(riskRegression)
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
arms <- transform(cohort, arm = factor(arm))
outlook <- coxph(Surv(time, event) ~ arm + x, arms, x = TRUE)
robust <- ate(
  outlook, treatment = glm(arm ~ x, binomial, arms), censor = coxph(Surv(time, event == 0) ~ strata(arm), arms, x = TRUE),
  data = arms, times = 5, estimator = "AIPTW", verbose = FALSE
)$diffRisk
patient <- survfit(outlook, data.frame(x = 0.5, arm = factor(0:1)))
write_json(list(
  risk_difference = c(robust$estimate, robust$se),
  restricted_mean = unname(summary(patient, rmean = 5)$table[, "rmean"]),
  cohort = as.list(cohort), times = times, survival = curve$surv, low = curve$lower, high = curve$upper,
  robust_score = drop(test$rscore), hazard_ratio = unname(adjusted)
), "tests/reference/treatment.json", digits = NA, auto_unbox = TRUE)
