# R's answers for the log-rank test and the reverse Kaplan-Meier median, on simulated cohorts.
# From the project's root: Rscript tests/reference/log_rank.R
library(survival)
library(jsonlite)
set.seed(1)

simulate <- function(n, groups, digits) {
  group <- rep_len(seq_len(groups) - 1, n)
  event_time <- rexp(n, 0.1 * 1.4^group)
  censoring <- runif(n, 0, 20)
  data.frame(time = round(pmin(event_time, censoring), digits), event = as.integer(event_time < censoring), group)
}
cohorts <- list(
  two_groups = simulate(60, 2, 3),
  heavy_ties = simulate(120, 4, 0),
  one_group_never_at_risk = rbind(transform(simulate(40, 2, 1), time = time + 1), data.frame(time = 0.5, event = 0, group = 2))
)
answers <- lapply(cohorts, function(cohort) {
  test <- survdiff(Surv(time, event) ~ group, cohort)
  c(as.list(cohort), list(
    statistic = test$chisq, p = test$pvalue, observed = test$obs, expected = test$exp,
    median_follow_up = unname(summary(survfit(Surv(time, 1 - event) ~ 1, cohort))$table["median"])
  ))
})
write_json(answers, "tests/reference/log_rank.json", digits = NA, auto_unbox = TRUE)
