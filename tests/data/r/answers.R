# Writes answers.json. Run it in this folder: Rscript answers.R
# Each answer holds the options of slopewise.fit that ask for the same model.
suppressMessages({library(sandwich); library(brglm2); library(glmnet)})

files <- c(penguins = "examples/penguins.csv", anes = "tests/data/r/anes96.csv")
tables <- lapply(files, function(path) read.csv(file.path("../../..", path), stringsAsFactors = TRUE))
penguins <- tables$penguins
anes <- tables$anes
exact <- glm.control(epsilon = 1e-12, maxit = 100)
answers <- list()

answer <- function(name, table, options, ...) {
  answers[[name]] <<- list(file = files[[table]], options = options, ...)
}

classical <- function(name, table, fit, options, cluster = NULL) {
  is_linear <- !inherits(fit, "glm")
  if (!is_linear) fit <- update(fit, start = coef(fit))  # its weights lag one step behind
  errors <- list(classic = vcov(fit))
  if (!is.null(cluster)) {
    for (type in c("HC0", "HC1", "HC3")) errors[[tolower(type)]] <- vcovHC(fit, type)
    errors$clustered <- vcovCL(fit, reformulate(cluster))
  }
  figures <- list(log_likelihood = as.numeric(logLik(fit)), aic = AIC(fit))
  if (is_linear) figures$sigma <- sigma(fit)
  if (is_linear && is.null(fit$offset)) figures$adjusted_r2 <- summary(fit)$adj.r.squared
  if (!is_linear) figures$null_deviance <- fit$null.deviance
  answer(name, table, options, rows = nobs(fit), estimate = coef(fit), cluster = cluster,
         p_value = coef(summary(fit))[, 4], figures = figures,
         std_errors = lapply(errors, function(one) sqrt(diag(one))))
}

mass <- list(target = "body_mass_g", features = c("species", "bill_depth_mm", "sex"))
classical("lm with gaps", "penguins", lm(body_mass_g ~ species + bill_depth_mm + sex, penguins),
          mass, "year")
classical("lm with products", "penguins",
          lm(body_mass_g ~ species + bill_depth_mm + sex + species:bill_depth_mm, penguins),
          c(mass, terms = "species:bill_depth_mm"))
classical("lm with weights", "penguins",
          lm(body_mass_g ~ species + bill_depth_mm + sex, penguins, weights = bill_length_mm),
          c(mass, weights = "bill_length_mm"), "island")
classical("lm with an offset", "anes", lm(selfLR ~ PID + age + offset(DoleLR), anes),
          list(target = "selfLR", model = "linear", features = c("PID", "age"), offset = "DoleLR"),
          "income")

sex <- list(target = "sex", features = c("species", "bill_depth_mm", "body_mass_g"))
vote <- list(target = "vote", features = c("selfLR", "age", "income"))
classical("glm with gaps", "penguins",
          glm(sex ~ species + bill_depth_mm + body_mass_g, binomial, penguins, control = exact),
          sex, "year")
classical("glm with an offset", "anes",
          glm(vote ~ selfLR + age + income + offset(logpopul), binomial, anes, control = exact),
          c(vote, offset = "logpopul"), "educ")
classical("glm with weights", "anes",
          glm(vote ~ selfLR + age + income, binomial, anes, weights = educ, control = exact),
          c(vote, weights = "educ"))

fit <- glm(sex ~ species + bill_depth_mm + body_mass_g, binomial, penguins, method = "brglmFit",
           type = "AS_mean", epsilon = 1e-12, maxit = 500)
answer("brglm2", "penguins", c(sex, firth = TRUE), rows = nobs(fit), estimate = coef(fit),
       std_errors = list(classic = sqrt(diag(vcov(fit)))))

party <- list(target = "PID", model = "softmax", features = c("selfLR", "TVnews", "logpopul"))
for (weights in list(NULL, "educ")) {
  counts <- if (is.null(weights)) rep(1, nrow(anes)) else anes[[weights]]
  fit <- nnet::multinom(PID ~ selfLR + TVnews + logpopul, anes, weights = counts, Hess = TRUE,
                        reltol = 1e-16, maxit = 5000, trace = FALSE)
  answer(paste(c("multinom", weights), collapse = " weighted by "), "anes",
         c(party, weights = weights), rows = nrow(anes), estimate = c(t(coef(fit))),
         std_errors = list(classic = sqrt(diag(vcov(fit)))), figures = list(aic = AIC(fit)),
         tolerance = 1e-4)
}

columns <- c("logpopul", "TVnews", "selfLR", "ClinLR", "age", "educ")
penalised <- function(family, model, target, alpha, l1_ratio) {
  y <- anes[[target]]
  # glmnet scales a Gaussian target to unit variance, and its ridge part with it.
  unit <- if (family == "gaussian") sqrt(mean((y - mean(y))^2)) else 1
  lambda <- alpha * (l1_ratio + (1 - l1_ratio) * unit)
  fit <- glmnet(as.matrix(anes[columns]), y, family, alpha = alpha * l1_ratio / lambda,
                lambda = lambda, thresh = 1e-20, maxit = 1e7)
  slopes <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  answer(paste("glmnet", family, l1_ratio), "anes",
         list(target = target, model = model, features = columns, alpha = alpha, l1_ratio = l1_ratio),
         rows = nrow(anes), slopes = unlist(lapply(slopes, as.numeric), use.names = FALSE))
}
for (l1_ratio in c(0, 0.5, 1)) {
  penalised("gaussian", "linear", "income", 0.2, l1_ratio)
  penalised("binomial", "logistic", "vote", 0.02, l1_ratio)
  penalised("multinomial", "softmax", "PID", 0.02, l1_ratio)
}

writeLines(jsonlite::toJSON(lapply(answers, Filter, f = Negate(is.null)), auto_unbox = TRUE,
                            digits = I(12), pretty = TRUE), "answers.json")
