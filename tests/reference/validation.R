# R's answers for the validation panel. From the repository root: Rscript tests/reference/validation.R
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(splines); library(jsonlite)})
cohort <- function(name) read.csv(file.path("../shared/data/cohorts", name), stringsAsFactors = TRUE)

# `data` has time and status (0 censored, 1 the event, 2 and up competing); `risk` is patients x times, ending at the horizon.
panel <- function(data, risk, times) {
  horizon <- max(times)
  data$p <- risk[, length(times)]
  data$status <- pmin(data$status, 2)
  score <- function(risk, times, ...) {
    Score(list(model = risk), Hist(time, status) ~ 1, data, times = times, cause = 1, cens.model = "km", ...)
  }
  at <- score(matrix(data$p), horizon, summary = "ipa")
  auc <- at$AUC$score
  brier <- at$Brier$score[model == "model"]
  over_time <- score(risk, times, metrics = "brier", se.fit = FALSE)$Brier$score[model == "model"]$Brier
  harrell <- concordance(Surv(ifelse(status > 1, 1e9, time), status == 1) ~ p, data, reverse = TRUE)
  observed <- summary(survfit(Surv(time, factor(status, 0:2)) ~ 1, data), times = horizon)

  followed <- prodlim(Hist(time, status > 0) ~ 1, data, reverse = TRUE)
  chance <- function(times) c(1, followed$surv)[findInterval(times, followed$time) + 1]
  before <- chance(data$time - 1e-6)
  data$w <- ifelse(data$time > horizon, 1 / chance(horizon), (data$status > 0) / before)
  data$y <- as.numeric(data$time <= horizon & data$status == 1)
  data$x <- log(-log(1 - data$p))
  knots <- quantile(data$x, c(.1, .5, .9))
  regress <- function(formula) glm(formula, quasibinomial("cloglog"), data, weights = w, epsilon = 1e-13, maxit = 200)
  smooth <- regress(y ~ ns(x, knots = knots[2], Boundary.knots = knots[-2]))

  # Wolbers and others (2014), pair by pair. With one cause it is Uno's C, which is also taken from `concordance`.
  pairs <- rowSums(sapply(which(data$y == 1), function(i) {
    later <- data$time > data$time[i] | (data$time == data$time[i] & data$status != 1)
    weight <- ifelse(later, 1 / before[i], (data$status == 2) / before) / before[i]
    c(sum(weight * ((data$p < data$p[i]) + (data$p == data$p[i]) / 2)), sum(weight))
  }))
  uno <- concordance(Surv(time, status == 1) ~ p, data, reverse = TRUE, timewt = "n/G2", ymax = horizon)
  thresholds <- unname(round(quantile(data$p, c(.25, .5, .75)), 2))
  list(
    horizon = horizon,
    estimates = list(
      harrell_c = harrell$concordance, uno_c = pairs[1] / pairs[2], auc = auc$AUC, brier = brier$Brier,
      scaled_brier = brier$IPA, integrated_brier = mean((head(over_time, -1) + tail(over_time, -1)) / 2),
      observed = observed$pstate[, 2], expected = mean(data$p), observed_expected = observed$pstate[, 2] / mean(data$p),
      calibration_slope = unname(coef(regress(y ~ x))[2]), ici = mean(abs(fitted(smooth) - data$p))
    ),
    errors = list(harrell_c = sqrt(harrell$var), auc = auc$se, brier = brier$se, observed = observed$std.err[, 2]),
    uno_from_survival = if (max(data$status) == 1) uno$concordance else NA,
    thresholds = thresholds,
    net_benefit = sapply(thresholds, function(t) mean(data$w * (data$p >= t) * (data$y - (1 - data$y) * t / (1 - t))))
  )
}

aalen_johansen <- function(data, times) {
  fit <- summary(survfit(Surv(time, factor(status)) ~ 1, data), times = times)
  list(times = times, incidence = t(fit$pstate[, -1]), error = t(fit$std.err[, -1]))
}

zph <- function(formula, data) {
  table <- cox.zph(coxph(formula, data, x = TRUE, model = TRUE))$table
  list(columns = rownames(table), statistic = table[, "chisq"], degrees = table[, "df"], p = table[, "p"])
}

# Cause-specific Cox models. Within a step, those who leave are shared among the causes by their hazards.
competing <- function(data, terms, horizon) {
  data <- na.omit(data[c("time", "status", terms)])
  steps <- sort(unique(data$time[data$status > 0 & data$time <= horizon]))
  jumps <- lapply(1:2, function(cause) {
    fit <- coxph(reformulate(terms, sprintf("Surv(time, status == %d)", cause)), data, model = TRUE)
    base <- basehaz(fit, centered = FALSE)
    outer(exp(predict(fit, reference = "zero")), diff(c(0, base$hazard[match(steps, base$time)])))
  })
  total <- jumps[[1]] + jumps[[2]]
  leaving <- exp(total - t(apply(total, 1, cumsum))) * -expm1(-total) * jumps[[1]] / total
  times <- seq(0, horizon, length.out = 51)
  risk <- cbind(0, t(apply(leaving, 1, cumsum)))[, findInterval(times, steps) + 1]
  # riskRegression's own model, from end to end. It takes a product limit where we take an exponential.
  own <- predictRisk(do.call(CSC, list(reformulate(terms, "Hist(time, status)"), data)), data, horizon, cause = 1)
  scored <- Score(list(model = own), Hist(time, status) ~ 1, data, times = horizon, cause = 1, null.model = FALSE)
  c(panel(data, risk, times), list(
    csc = list(auc = scored$AUC$score$AUC, brier = scored$Brier$score$Brier, expected = mean(own)),
    terms = terms, aalen_johansen = aalen_johansen(data, horizon * c(.1, .5, 1)),
    zph = zph(reformulate(terms, "Surv(time, status == 1)"), data)
  ))
}

breast <- function(name) transform(cohort(name), time = rfs_days, status = rfs_event)
formula <- Surv(time, status) ~ age + menopause + size_mm + grade + nodes + pgr + er + hormone_therapy
rotterdam <- breast("rotterdam.csv")
gbsg <- breast("gbsg.csv")
times <- seq(0, 1826, length.out = 51)
risk <- 1 - t(summary(survfit(coxph(formula, rotterdam, model = TRUE), gbsg, se.fit = FALSE), times = times)$surv)
coded <- function(labels, ...) match(labels, c("censored", ...)) - 1

write_json(list(
  gbsg = c(panel(gbsg, risk, times), list(zph = zph(formula, rotterdam))),
  mgus2 = competing(
    transform(cohort("mgus2.csv"), time = first_event_months, status = coded(first_event, "progression", "death")),
    c("age", "sex", "hgb", "mspike"), 120
  ),
  pbc = competing(
    transform(cohort("pbc.csv"), time = time_days, status = coded(status, "dead", "transplant")),
    c("age", "sex", "protime", "bili", "albumin"), 1826
  ),
  prostate_seer_simulated = competing(
    transform(cohort("prostate_seer_simulated.csv"), time = time_months, status = coded(status, "prostate cancer death", "other death")),
    c("grade", "stage", "age_group"), 60
  )
), "tests/reference/validation.json", digits = 12, auto_unbox = TRUE, pretty = TRUE)
