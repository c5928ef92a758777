# Writes formulas.json. Run it in this folder: Rscript formulas.R
suppressMessages({library(splines); library(mgcv); library(car); library(emmeans); library(sandwich)})

penguins <- read.csv("../../../examples/penguins.csv", stringsAsFactors = TRUE)
tables <- list(penguins = penguins, anes = read.csv("anes96.csv"))
spline <- ns
exact <- glm.control(epsilon = 1e-13, maxit = 100)

fit <- function(table, formula, weights = NULL, family = NULL) {
  data <- tables[[table]]
  w <- if (is.null(weights)) rep(1, nrow(data)) else data[[weights]]
  model <- as.formula(formula)
  found <- if (is.null(family)) lm(model, data, weights = w) else glm(model, family, data, w, control = exact)
  if (!is.null(family)) found <- glm(model, family, data, w, start = coef(found), control = exact)
  found$given <- list(table = table, formula = formula, weights = weights)
  if (identical(family, poisson)) found$given$model <- "poisson"
  if (inherits(family, "family")) found$given$model <- "probit"
  found$rows <- cbind(data, w)[rownames(model.frame(found)), ]
  found
}

fits <- lapply(list(
  fit("penguins", "body_mass_g ~ species * sex + log(flipper_length_mm)"),
  fit("penguins", "log(body_mass_g) ~ species * bill_depth_mm + spline(flipper_length_mm, 4)"),
  fit("penguins", "sqrt(body_mass_g) ~ species:bill_depth_mm + I(bill_length_mm^2 / 100)"),
  fit("penguins", "body_mass_g ~ 0 + species + island"),
  fit("penguins", "body_mass_g ~ 0 + species:sex"),
  fit("penguins", "body_mass_g ~ bill_depth_mm:sex + species - 1"),
  fit("penguins", "body_mass_g ~ species / sex", "bill_length_mm"),
  fit("penguins", "body_mass_g ~ (species + sex + bill_depth_mm)^2 - sex:bill_depth_mm"),
  fit("penguins", "body_mass_g ~ species * sex * factor(year)"),
  fit("penguins", "body_mass_g ~ . - island - year"),
  fit("penguins", "body_mass_g ~ 1"),
  fit("penguins", "log(body_mass_g) ~ offset(3 * log(flipper_length_mm))"),
  fit("penguins", "body_mass_g ~ species:spline(bill_length_mm, 2) + exp(bill_depth_mm / 10)"),
  fit("penguins", "body_mass_g ~ cut(flipper_length_mm, 3) * sex"),
  fit("anes", "log1p(popul) ~ cut(age, c(0, 30, 45, 65, Inf)) + sqrt(TVnews) + I(educ > 4)"),
  fit("anes", "age ~ 0 + cut(income, c(1, 10, 20, 25), right = FALSE) + I(popul^0.3)"),
  fit("anes", "age ~ spline(TVnews, 3) + spline(log1p(popul), knots = c(2, 5)) + spline(educ, 1)"),
  fit("anes", "vote ~ spline(age, 3) + selfLR * log(income) + offset(-ClinLR / 2)", NULL, binomial),
  fit("anes", "TVnews ~ spline(age, 3) + vote:educ + offset(log(income))", NULL, poisson),
  fit("anes", "vote ~ 1", "educ", binomial)
), function(one) c(one$given, list(
  rows = nobs(one), estimate = unname(coef(one)), std_error = unname(sqrt(diag(vcov(one)))),
  aic = AIC(one), scores = unname(head(predict(one), 8))
)))

smooth <- function(table, formula, family = gaussian) {
  written <- gsub("smooth\\(([a-zA-Z_]+)\\)", "s(\\1, bs = 'cr')", formula)
  found <- bam(as.formula(written), family, tables[[table]], method = "fREML",
               control = gam.control(epsilon = 1e-12))
  summary <- summary(found)
  list(table = table, formula = formula, estimate = unname(summary$p.coeff),
       std_error = unname(summary$p.table[, 2]), edf = I(unname(summary$edf)),
       scores = as.vector(head(predict(found), 8)))
}
smooths <- list(
  smooth("penguins", "body_mass_g ~ species + smooth(bill_length_mm) + smooth(flipper_length_mm)"),
  smooth("anes", "TVnews ~ educ + smooth(age)"),
  smooth("anes", "vote ~ selfLR + smooth(income)", binomial)
)

mass <- fit("penguins", "body_mass_g ~ species * sex + species * bill_depth_mm")
logged <- fit("penguins", "log(body_mass_g) ~ species * log(bill_depth_mm) + spline(flipper_length_mm, 3)",
              "bill_length_mm")
vote <- fit("anes", "vote ~ factor(DoleLR) + selfLR * log(income) + I(age^2) + age", NULL, binomial)

news <- fit("anes", "TVnews ~ factor(vote) * log(age)", NULL, poisson)
probit <- fit("anes", "vote ~ selfLR * sqrt(age)", NULL, binomial("probit"))

hypothesis <- function(model, ours, theirs, ...) {
  test <- linearHypothesis(model, theirs, ...)
  c(model$given, list(hypotheses = I(ours), statistic = test[2, ncol(test) - 1], p_value = test[2, ncol(test)]))
}
hypotheses <- list(
  hypothesis(mass, "`species=Chinstrap` = `species=Gentoo`, 2*bill_depth_mm - `sex=male`/4 = 100",
             c("speciesChinstrap = speciesGentoo", "2*bill_depth_mm - 0.25*sexmale = 100")),
  hypothesis(mass, "species:sex", c("speciesChinstrap:sexmale", "speciesGentoo:sexmale")),
  c(hypothesis(mass, "species", c("speciesChinstrap", "speciesGentoo"), vcov. = vcovHC(mass, "HC3")),
    errors = "hc3"),
  hypothesis(vote, c("selfLR = 1", "intercept + log(income) = -5"),
             c("selfLR = 1", "(Intercept) + log(income) = -5"))
)

contrast <- function(model, column, by = NULL, at = NULL) {
  grid <- suppressMessages(emmeans(model, column, by = by, at = at, data = model$rows))
  table <- unname(as.data.frame(summary(pairs(grid), infer = TRUE)))
  table <- table[, ncol(table) - 6:0]
  c(model$given, list(column = column, by = by, at = at, estimate = table[[1]], std_error = table[[2]],
                      ci_low = table[[4]], p_value = table[[7]]))
}
contrasts <- list(
  contrast(mass, "species"),
  contrast(mass, "species", by = "sex", at = list(bill_depth_mm = 16)),
  contrast(fit("penguins", "body_mass_g ~ species * log(bill_depth_mm) + island"), "species"),
  contrast(fit("anes", "age ~ factor(educ) * vote"), "educ"),
  contrast(vote, "DoleLR")
)

# As marginaleffects computes them: differences of predictions, and of those by each coefficient.
margin <- function(model, column, levels = NULL, at = NULL, smeared = FALSE) {
  rows <- model$rows
  rows[names(at)] <- at
  design <- function(value) {
    rows[[column]] <- value
    right <- delete.response(terms(model))
    model.matrix(right, model.frame(right, rows, xlev = model$xlevels))
  }
  step <- if (is.null(levels)) 1e-4 * sd(model$rows[[column]]) else 0.5
  ends <- lapply(if (is.null(levels)) list(rows[[column]] - step, rows[[column]] + step) else levels, design)
  smearing <- weighted.mean(exp(residuals(model)), rows$w)
  mean_of <- if (smeared) function(score) smearing * exp(score) else family(model)$linkinv
  effect <- function(b) weighted.mean(mean_of(ends[[2]] %*% b) - mean_of(ends[[1]] %*% b), rows$w) / (2 * step)
  b <- coef(model)
  moves <- diag(1e-4 * sqrt(diag(vcov(model))))
  gradient <- apply(moves, 1, function(move) (effect(b + move) - effect(b - move)) / (2 * sum(move)))
  variance <- gradient %*% vcov(model) %*% gradient
  if (smeared) {  # the smearing factor is an estimate too
    influence <- exp(residuals(model)) / smearing - 1 - residuals(model)
    variance <- variance + effect(b)^2 * sum((rows$w * influence)^2) / sum(rows$w)^2
  }
  c(model$given, list(term = paste(c(column, levels[2]), collapse = "="), at = at,
                      estimate = effect(b), std_error = sqrt(variance[1])))
}
margins <- list(
  margin(mass, "bill_depth_mm"),
  margin(mass, "species", list("Adelie", "Gentoo"), list(sex = "male")),
  margin(logged, "bill_depth_mm", smeared = TRUE),
  margin(logged, "flipper_length_mm", smeared = TRUE),
  margin(logged, "species", list("Adelie", "Chinstrap"), smeared = TRUE),
  margin(vote, "age"),
  margin(news, "age"),
  margin(probit, "selfLR"),
  margin(vote, "income", at = list(selfLR = 6)),
  margin(vote, "DoleLR", list(1, 5))
)

diagnostics <- lapply(list(mass, logged, vote, news, probit), function(model) c(model$given, list(
  rows = head(as.integer(rownames(model$rows)), 12), leverage = unname(head(hatvalues(model), 12)),
  residual = unname(head(residuals(model, "response"), 12)),
  cooks_distance = unname(head(cooks.distance(model), 12))
)))

comparison <- function(table, small, large, family = NULL, weights = NULL) {
  models <- lapply(c(small, large), function(formula) fit(table, formula, weights, family))
  test <- anova(models[[1]], models[[2]], test = if (is.null(family)) "F" else "LRT")
  list(table = table, formulas = c(small, large), weights = weights, df = test$Df[2],
       statistic = if (is.null(family)) test$F[2] else test$Deviance[2], p_value = test[2, ncol(test)])
}
comparisons <- list(
  comparison("penguins", "body_mass_g ~ sex", "body_mass_g ~ species * sex", NULL, "bill_length_mm"),
  comparison("penguins", "body_mass_g ~ bill_depth_mm", "body_mass_g ~ spline(bill_depth_mm, 4)"),
  comparison("penguins", "body_mass_g ~ species:bill_depth_mm", "body_mass_g ~ bill_depth_mm * species"),
  comparison("penguins", "body_mass_g ~ 0 + bill_depth_mm", "body_mass_g ~ bill_depth_mm"),
  comparison("anes", "vote ~ 1", "vote ~ age + educ", binomial),
  comparison("anes", "vote ~ educ", "vote ~ factor(educ)", binomial)
)

answers <- list(fits = fits, smooths = smooths, hypotheses = hypotheses, contrasts = contrasts,
                margins = margins, diagnostics = diagnostics, comparisons = comparisons)
lines <- vapply(names(answers), function(name) {
  rows <- vapply(answers[[name]], jsonlite::toJSON, "", digits = I(12), auto_unbox = TRUE, null = "null")
  sprintf('"%s": [\n%s\n]', name, paste(rows, collapse = ",\n"))
}, "")
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "formulas.json")
