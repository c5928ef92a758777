# Simulates rows.csv, and writes what R makes of it to answers.json. Run it here: Rscript answers.R
# Each answer holds the options of slopewise.fit that ask for the same model.
suppressMessages({library(MASS); library(ordinal); library(statmod); library(sandwich)})

set.seed(1)
n <- 300
rows <- data.frame(x = round(rnorm(n), 2), age = sample(20:70, n, TRUE),
                   town = sample(c("Bern", "Oslo", "Rome"), n, TRUE), firm = sample(40, n, TRUE),
                   years = round(runif(n, 0.2, 3), 2), times = sample(3, n, TRUE),
                   shift = round(rnorm(n, sd = 0.3), 2), trials = sample(12, n, TRUE))
score <- with(rows, 0.5 * x + 0.015 * (age - 40) + 0.4 * (town == "Oslo"))
rows$visits <- rpois(n, rows$years * exp(0.5 + score))
rows$claims <- rnegbin(n, rows$years * exp(1 + score), 1.5)
rows$cost <- round(rgamma(n, 3, 3 / exp(5 + score)), 2)
rows$paid <- round(rgamma(n, 2 * rpois(n, exp(score / 2)), 0.02 / exp(score / 2)), 2)
rows$bought <- rbinom(n, 1, pnorm(score))
rows$successes <- rbinom(n, rows$trials, plogis(score))
rows$clumped <- rbinom(n, rows$trials, plogis(score + rnorm(n)))
grades <- c("poor", "fair", "good", "great")
rows$grade <- cut(2 * score + rlogis(n), c(-Inf, -1, 0.5, 2, Inf), grades, ordered_result = TRUE)
rows$noisy <- round(10 + 3 * score + rt(n, 2), 2)
write.csv(rows, "rows.csv", row.names = FALSE, quote = FALSE)

exact <- glm.control(epsilon = 1e-14, maxit = 200)
answers <- list()
roots <- function(covariances) lapply(covariances, function(one) unname(sqrt(diag(one))))
answer <- function(name, fit, options, ...) {
  options <- c(options, target = all.vars(formula(fit))[1], list(features = c("x", "age", "town")))
  answers[[name]] <<- list(options = options, estimate = unname(coef(fit)), ...)
}

generalised <- function(name, fit, options, robust = is.null(options$weights), ...) {
  for (again in 1:20) fit <- update(fit, start = coef(fit))  # its test of convergence is lax
  errors <- list(classic = vcov(fit))
  if (robust) {
    for (type in c("HC0", "HC1", "HC3")) errors[[tolower(type)]] <- vcovHC(fit, type)
    errors$clustered <- vcovCL(fit, cluster = rows$firm)
  }
  figures <- list(deviance = deviance(fit), null_deviance = fit$null.deviance, ...)
  if (!is.na(AIC(fit))) figures$aic <- AIC(fit)
  if (!is.null(fit$theta)) figures$theta <- fit$theta
  link <- predict(fit, rows[1:3, ], se.fit = TRUE)
  answer(name, fit, options, std_errors = roots(errors), figures = figures,
         p_value = unname(coef(summary(fit))[, 4]), fitted = unname(fitted(fit)[1:3]),
         score_errors = unname(link$se.fit))
}

generalised("poisson", glm(visits ~ x + age + town + offset(log(years)), poisson, rows,
                           control = exact), list(exposure = "years"))
generalised("poisson with weights and an offset",
            glm(visits ~ x + age + town + offset(log(years) + shift), poisson, rows,
                weights = times, control = exact),
            list(exposure = "years", offset = "shift", weights = "times", errors = "classic"))
generalised("overdispersed poisson", glm(claims ~ x + age + town, poisson, rows, control = exact),
            list(model = "poisson", errors = "classic"))
generalised("quasipoisson", glm(claims ~ x + age + town, quasipoisson, rows, control = exact),
            list(model = "poisson", errors = "quasi"), robust = FALSE)
generalised("negative binomial",
            glm.nb(claims ~ x + age + town + offset(log(years)), rows, control = glm.control(1e-11, 200)),
            list(model = "negative-binomial", exposure = "years"))
generalised("negative binomial with weights",
            glm.nb(claims ~ x + age + town, rows, weights = times, control = glm.control(1e-11, 200)),
            list(model = "negative-binomial", weights = "times"))
generalised("gamma", glm(cost ~ x + age + town, Gamma("log"), rows, control = exact),
            list(model = "gamma"))
generalised("gamma with weights",
            glm(cost ~ x + age + town, Gamma("log"), rows, weights = years, control = exact),
            list(model = "gamma", weights = "years"))
generalised("tweedie", glm(paid ~ x + age + town, tweedie(1.5, 0), rows, control = exact),
            list(model = "tweedie"))
generalised("tweedie with a power and weights",
            glm(paid ~ x + age + town, tweedie(1.2, 0), rows, weights = years, control = exact),
            list(power = 1.2, weights = "years"))
generalised("probit", glm(bought ~ x + age + town, binomial("probit"), rows, control = exact),
            list(model = "probit"))
generalised("binomial", glm(cbind(successes, trials - successes) ~ x + age + town, binomial, rows,
                            control = exact), list(trials = "trials"))
generalised("binomial with weights",
            glm(cbind(successes, trials - successes) ~ x + age + town, binomial, rows,
                weights = times, control = exact),
            list(trials = "trials", weights = "times", errors = "classic"))
generalised("binomial probit",
            glm(cbind(successes, trials - successes) ~ x + age + town, binomial("probit"), rows,
                control = exact), list(model = "probit", trials = "trials"))
generalised("quasibinomial",
            glm(cbind(clumped, trials - clumped) ~ x + age + town, quasibinomial, rows,
                control = exact), list(trials = "trials", errors = "quasi"), robust = FALSE)

ordered <- function(name, fit, options, robust = FALSE) {
  errors <- list(classic = vcov(fit))
  if (robust) errors <- c(errors, list(hc0 = sandwich(fit), clustered = vcovCL(fit, rows$firm)))
  shares <- predict(fit, rows[1:3, names(rows) != "grade"], interval = TRUE)
  null <- update(fit, . ~ . - x - age - town)
  answer(name, fit, c(options, order = "grade=poor<fair<good<great"), std_errors = roots(errors),
         figures = list(aic = AIC(fit)), shares = lapply(shares, unname),
         overall = 2 * (fit$logLik - null$logLik))
}
tight <- list(gradTol = 1e-9)
ordered("ordinal", clm(grade ~ x + age + town, data = rows, control = tight), list(), TRUE)
ordered("ordinal with weights and an offset",
        clm(grade ~ x + age + town + offset(shift), data = rows, weights = times, control = tight),
        list(weights = "times", offset = "shift"))

fit <- rlm(noisy ~ x + age + town, rows, acc = 1e-14, maxit = 500)
answer("huber", fit, list(model = "huber"), figures = list(scale = fit$s),
       std_errors = roots(list(classic = vcov(fit), hc0 = sandwich(fit))))
fit <- rlm(noisy ~ x + age + town, rows[rep(1:n, rows$times), ], acc = 1e-14, maxit = 500)
answer("huber with weights", fit, list(model = "huber", weights = "times"),
       figures = list(scale = fit$s), std_errors = roots(list(classic = vcov(fit))))

writeLines(jsonlite::toJSON(answers, auto_unbox = TRUE, digits = I(12), pretty = TRUE), "answers.json")
