# R's answers for competing risks and delayed entry. From the project's root: Rscript tests/reference/competing.R
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(jsonlite)})
exact <- coxph.control(eps = 1e-12, toler.chol = 1e-13)

# Each cause's incidence for the first patients, from a multi-state Cox model and from riskRegression.
incidence <- function(file, time, status, causes, terms, times) {
  data <- na.omit(read.csv(file.path("../shared/data/cohorts", file), stringsAsFactors = TRUE)[c(time, status, terms)])
  data <- cbind(data[terms], t = data[[time]], code = match(data[[status]], c("censored", causes)) - 1, id = seq_len(nrow(data)))
  patients <- data[1:8, ]
  # A multi-state baseline makes no allowance for ties, so they are broken for it.
  multi <- coxph(reformulate(terms, "Surv(t + id / max(id) / 2, factor(code))"), data, id = id, robust = FALSE, control = exact, model = TRUE)
  states <- summary(survfit(multi, patients, stype = 2, se.fit = FALSE), times = times)$pstate
  specific <- do.call(CSC, list(reformulate(terms, "Hist(t, code)"), data))
  own <- predict(specific, patients, times, cause = 1, se = nrow(data) < 2000, product.limit = FALSE)
  list(
    file = file, time = time, status = status, causes = causes, terms = terms, times = times,
    survival = list(t(states[, , 2]), t(states[, , 3])),
    riskRegression = predictRisk(specific, patients, times, cause = 1), error = if (nrow(data) < 2000) own$absRisk.se else NA
  )
}

# Whole days, so that entries, events and censoring tie with one another.
simulate <- function(n, at_once, competing) {
  data <- data.frame(x = round(rnorm(n), 2), z = rbinom(n, 1, 0.4), group = rep_len(0:2, n))
  event <- ceiling(rexp(n, 0.03 * exp(0.6 * data$x - 0.5 * data$z + 0.2 * data$group)))
  other <- if (competing) ceiling(rexp(n, 0.02 * exp(-0.3 * data$x))) else Inf
  data$entry <- ifelse(runif(n) < at_once, 0, sample(20, n, TRUE))
  data$time <- pmin(event, other, data$entry + sample(60, n, TRUE))
  data$event <- ifelse(data$time == event, 1, ifelse(data$time == other, 2, 0))
  data[data$time > data$entry, ]
}

delayed <- function(data, start = 0) {
  times <- c(12, 20, 35, 50)
  whole <- summary(survfit(Surv(entry, time, event > 0) ~ 1, data, conf.type = "log-log", start.time = start + 0.5), times = times)
  states <- summary(survfit(Surv(entry, time, factor(event)) ~ 1, data, id = seq_along(time), start.time = start + 0.5), times = times)
  fit <- coxph(Surv(entry, time, event == 1) ~ x + z, data, control = exact, x = TRUE, model = TRUE)
  curves <- summary(survfit(fit, data[1:4, ], conf.type = "log-log", start.time = start + 0.5), times = times)
  ranked <- concordance(Surv(entry, ifelse(event == 2, 1e6, time), event == 1) ~ x, data, reverse = TRUE)
  list(
    data = as.list(data), start = start, times = times,
    survival = whole$surv, low = whole$lower, high = whole$upper,
    at_risk = sapply(times, function(t) sum(data$entry < t & t <= data$time)),
    incidence = states$pstate[, 2], incidence_error = states$std.err[, 2],
    coefficients = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit)))),
    zph = if (start == 0) unname(cox.zph(fit)$table[, "chisq"]) else NA,
    curves = t(curves$surv), curves_low = t(curves$lower), concordance = ranked$concordance, concordance_error = sqrt(ranked$var),
    # `survdiff` takes no entry times. Without ties, Cox's score test is the log-rank test.
    log_rank = coxph(Surv(entry, time - seq_along(time) / 1000, event == 1) ~ factor(group), data, iter.max = 0)$score
  )
}

set.seed(1)
thin <- simulate(300, 0, FALSE)
thin <- rbind(transform(thin, entry = entry + 5, time = time + 5), data.frame(x = 1, z = 0, group = 0, entry = 1, time = 2, event = 1))
write_json(list(
  incidence = list(
    mgus2 = incidence("mgus2.csv", "first_event_months", "first_event", c("progression", "death"), c("age", "sex", "hgb", "mspike"), c(24, 60, 120, 240)),
    pbc = incidence("pbc.csv", "time_days", "status", c("dead", "transplant"), c("age", "sex", "protime", "bili", "albumin"), c(730, 1826, 3652)),
    prostate_seer_simulated = incidence(
      "prostate_seer_simulated.csv", "time_months", "status", c("prostate cancer death", "other death"), c("grade", "stage", "age_group"), c(12, 60, 100)
    )
  ),
  delayed = list(
    one_cause = delayed(simulate(300, 0.3, FALSE)), competing = delayed(simulate(300, 0.3, TRUE)),
    thin_start = delayed(thin, sort(thin$entry)[11])
  )
), "tests/reference/competing.json", digits = 10, auto_unbox = TRUE)
