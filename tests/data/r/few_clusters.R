# Simulated rows in few and uneven clusters, and clubSandwich's CR2 answers on them.
library(clubSandwich)
library(jsonlite)
set.seed(7)

sizes <- c(4, 6, 7, 9, 10, 12, 14, 15, 20, 25, 30, 48)
site <- rep(seq_along(sizes), sizes)
n <- length(site)
d <- data.frame(
  site = sprintf("s%02d", site),
  year = sample(2015:2019, n, TRUE),
  g = sample(c("a", "b", "c", "d"), n, TRUE),
  x = round(rnorm(12)[site] + rnorm(n), 3),
  treated = as.numeric(site %% 3 == 0),
  w = round(rlnorm(n, 0, 0.6), 3),
  trials = sample(5:30, n, TRUE)
)
score <- 0.4 * d$x + 0.5 * rnorm(12)[site]
d$y <- round(score + rnorm(n), 3)
d$yes <- rbinom(n, 1, plogis(score))
d$count <- rpois(n, exp(0.5 + score))
d$cost <- round(rgamma(n, 3, 3 / exp(score)), 4)
d$hits <- rbinom(n, d$trials, plogis(score))
write.csv(d, "few_clusters.csv", row.names = FALSE)

exact <- glm.control(1e-14, 100)
by_glm <- function(formula, family) glm(formula, family, d, control = exact)
answer <- function(model, formula, options = setNames(list(), character()), ...) {
  V <- vcovCR(model, d$site, "CR2", ...)
  table <- coef_test(model, V, test = "Satterthwaite")
  shown <- !grepl("site|year", names(coef(model)))
  if (!is.null(options$absorb)) shown[1] <- FALSE
  joint <- Wald_test(model, constrain_zero(c("gb", "gc", "gd")), V, test = "HTZ")
  equal <- Wald_test(model, constrain_equal(c("gb", "gc")), V, test = "HTZ")
  list(
    formula = formula, options = options,
    std_error = table$SE[shown], df = table$df_Satt[shown], p_value = table$p_Satt[shown],
    joint = c(joint$Fstat, joint$df_denom, joint$p_val), equal = c(equal$df_denom, equal$p_val)
  )
}
terms <- "~ x + treated + g"
with_terms <- function(target) as.formula(paste(target, terms))
answers <- list(
  linear = answer(lm(with_terms("y"), d), paste("y", terms)),
  sampling = answer(lm(with_terms("y"), d, weights = w), paste("y", terms), list(weights = "w")),
  precision = answer(
    lm(with_terms("y"), d, weights = w), paste("y", terms),
    list(weights = "w", weight_kind = "precision"), inverse_var = TRUE
  ),
  logistic = answer(by_glm(with_terms("yes"), binomial), paste("yes", terms)),
  probit = answer(
    by_glm(with_terms("yes"), binomial("probit")), paste("yes", terms), list(model = "probit")
  ),
  poisson = answer(
    by_glm(with_terms("count"), poisson), paste("count", terms), list(model = "poisson")
  ),
  gamma = answer(
    by_glm(with_terms("cost"), Gamma("log")), paste("cost", terms), list(model = "gamma")
  ),
  trials = answer(
    by_glm(with_terms("cbind(hits, trials - hits)"), binomial), paste("hits", terms),
    list(trials = "trials")
  ),
  nested = answer(lm(y ~ x + g + site, d), "y ~ x + g", list(absorb = "site")),
  crossed = answer(lm(y ~ x + g + factor(year), d), "y ~ x + g", list(absorb = "year")),
  both = answer(lm(y ~ x + g + site + factor(year), d), "y ~ x + g", list(absorb = "site,year"))
)
write_json(answers, "few_clusters.json", auto_unbox = TRUE, digits = 12)
