# Writes panel.csv and answers.json. Run it in this folder: Rscript answers.R
# The truth is lm or glm with a factor for each absorbed column. Each answer holds the options of
# slopewise.fit that ask for the same model.
suppressMessages({library(sandwich); library(MASS)})

set.seed(1)
rows <- 600
# Firms 1 to 3 have one row each. Firms above 50 and years above 9 meet no others.
firm <- c(1:3, sample(4:60, rows - 3, replace = TRUE))
year <- ifelse(firm > 50, sample(10:12, rows, TRUE), sample(1:9, rows, TRUE))
effect <- rnorm(60)[firm] + sin(year) / 2
x <- round(effect + rnorm(rows), 3)
kind <- sample(c("a", "b", "c"), rows, TRUE)
score <- 0.3 * x + 0.4 * (kind == "b") + effect
panel <- data.frame(
  firm, year, shift = sample(1:4, rows, TRUE), state = (firm - 1) %/% 4,
  buyer = sample(1:40, rows, TRUE), x, kind, size = round(rnorm(60), 2)[firm],
  w = round(runif(rows, 0.5, 3), 2), y = round(score + rnorm(rows) * (1 + (x > 0)), 3),
  count = rpois(rows, exp(score - 1)), wild = rnbinom(rows, 2, mu = exp(score / 2 + 2)),
  cost = round(rgamma(rows, 3, 3 / exp(score / 2)), 4), won = rbinom(rows, 1, plogis(score))
)
write.csv(panel, "panel.csv", row.names = FALSE, quote = FALSE)

exact <- glm.control(epsilon = 1e-13, maxit = 200)
shown <- c("x", "kindb", "kindc")
answers <- list()
errors <- function(covariance) sqrt(diag(covariance)[shown])
answer <- function(name, fit, options, ...) {
  answers[[name]] <<- list(options = options, estimate = coef(fit)[shown], ...)
}

fitted_by <- function(target, absorb, family = NULL, rows = panel, weighted = FALSE) {
  rows$weight <- if (weighted) rows$w else 1
  formula <- reformulate(c(sprintf("factor(%s)", absorb), "x", "kind"), target)
  design <- model.matrix(formula, rows)
  found <- qr(design)
  rows$design <- design[, sort(found$pivot[seq_len(found$rank)])]
  formula <- reformulate("0 + design", target)
  fit <- if (is.null(family)) lm(formula, rows, weights = weight) else {
    first <- suppressWarnings(glm(formula, family, rows, weights = weight, control = exact))
    suppressWarnings(glm(formula, family, rows, weights = weight, start = coef(first)))
  }
  names(fit$coefficients) <- sub("^design", "", names(fit$coefficients))
  fit
}
named <- function(covariance, fit) `dimnames<-`(covariance, rep(list(names(coef(fit))), 2))
robust <- function(fit, type) errors(named(vcovHC(fit, type), fit))

# fixest's corrections: the least number of clusters, and no parameters for nested categories.
# The first three firms have one row each, and count for nothing.
repeated <- panel[-(1:3), ]
as_fixest <- function(fit, cluster, parameters) {
  plain <- vcovCL(fit, repeated[cluster], type = "HC0", cadjust = FALSE, multi0 = FALSE)
  least <- min(lengths(lapply(repeated[cluster], unique)))
  errors(named(plain, fit) * least / (least - 1) * (nobs(fit) - 1) / (nobs(fit) - parameters))
}

for (absorb in list("firm", c("firm", "year"), c("firm", "year", "shift"))) {
  for (weighted in c(FALSE, TRUE)) {
    fit <- fitted_by("y", absorb, weighted = weighted)
    # A row that fits itself has no residual to scale, and says nothing of the slopes.
    others <- fitted_by("y", absorb, rows = panel[-(1:3), ], weighted = weighted)
    options <- c(list(target = "y", absorb = absorb), if (weighted) list(weights = "w", weight_kind = "precision"))
    answer(paste("lm", paste(absorb, collapse = "+"), if (weighted) "weighted" else "plain"), fit, options,
           df = df.residual(fit), aic = AIC(fit), fitted = unname(fitted(fit))[1:10],
           std_errors = list(classic = errors(vcov(fit)), hc0 = robust(fit, "HC0"), hc1 = robust(others, "HC1"),
                             hc2 = robust(others, "HC2"), hc3 = robust(others, "HC3")))
  }
}

fit <- fitted_by("y", c("firm", "year"), rows = repeated)
counted <- list(state = 4 + 11, firm = 4 + 11, buyer = fit$rank, `firm,year` = 4, `state,buyer` = 4 + 11)
for (cluster in names(counted)) {
  answer(paste("clustered by", cluster), fit, list(target = "y", absorb = "firm,year", cluster = cluster),
         std_errors = list(hc1 = as_fixest(fit, strsplit(cluster, ",")[[1]], counted[[cluster]])))
}

models <- list(poisson = list("count", poisson()), logistic = list("won", binomial()),
               probit = list("won", binomial("probit")), gamma = list("cost", Gamma("log")))
for (model in names(models)) {
  for (absorb in list("firm", c("firm", "year"))) {
    fit <- fitted_by(models[[model]][[1]], absorb, models[[model]][[2]])
    answer(paste(model, paste(absorb, collapse = "+")), fit,
           list(target = models[[model]][[1]], model = model, absorb = absorb), deviance = deviance(fit),
           std_errors = list(classic = errors(vcov(fit)), hc0 = robust(fit, "HC0")))
  }
}
fit <- glm.nb(wild ~ factor(firm) + x + kind, panel, control = exact)
answer("negative binomial", fit, list(target = "wild", model = "negative-binomial", absorb = "firm"),
       std_errors = list(classic = errors(vcov(fit))))

# Nothing is absorbed in these.
fit <- lm(y ~ x + kind, panel)
answer("two ways", fit, list(target = "y", cluster = "firm,buyer"),
       std_errors = list(hc1 = errors(vcovCL(fit, ~ firm + buyer, multi0 = FALSE))))
fit <- glm(won ~ x + kind, binomial, panel, control = exact)
answer("two ways, logistic", fit, list(target = "won", cluster = "firm,buyer"),
       std_errors = list(hc0 = errors(vcovCL(fit, ~ firm + buyer, multi0 = FALSE))))
answer("hc2, logistic", fit, list(target = "won"), std_errors = list(hc2 = errors(vcovHC(fit, "HC2"))))
sampled <- list(linear = lm(y ~ x + kind, panel, weights = w),
                logistic = glm(won ~ x + kind, quasibinomial, panel, weights = w, control = exact),
                poisson = glm(count ~ x + kind, quasipoisson, panel, weights = w, control = exact))
for (model in names(sampled)) {
  fit <- sampled[[model]]
  options <- list(target = all.vars(formula(fit))[1], model = model, weights = "w", weight_kind = "sampling")
  answer(paste("sampling weights,", model), fit, options,
         std_errors = list(hc1 = errors(vcovHC(fit, "HC1")), hc3 = errors(vcovHC(fit, "HC3"))))
  answer(paste("sampling weights and clusters,", model), fit, c(options, cluster = "firm"),
         std_errors = list(hc0 = errors(vcovCL(fit, ~firm, type = "HC0")), hc1 = errors(vcovCL(fit, ~firm, type = "HC1"))))
}

writeLines(jsonlite::toJSON(answers, auto_unbox = TRUE, digits = I(12), pretty = TRUE), "answers.json")
