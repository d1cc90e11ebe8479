# Wrote the R files in this folder, from made-up answers. It needs the package haven.
set.seed(1)
trait <- rnorm(60)
item <- function() as.numeric(cut(trait + rnorm(60), c(-Inf, -1, 0, 1, Inf)))
codes <- data.frame(q1 = item(), q2 = item(), q3 = item(), q4 = item())
codes$q1[3] <- NA
write.csv(codes, "made-up.csv", row.names = FALSE)

words <- c("aldrig", "sällan", "ofta", "alltid")
coded <- function(make) as.data.frame(lapply(codes, make))
saveRDS(coded(function(x) factor(words[x], words, ordered = TRUE)), "ordered.rds")
saveRDS(coded(function(x) factor(words[x], words)), "factors.rds", compress = "xz", version = 2)
saveRDS(coded(function(x) factor(words[x])), "alphabetical.rds", compress = "bzip2")
saveRDS(as.matrix(codes), "matrix.rds", compress = FALSE)

labels <- c(setNames(1:4, words), "ingen aning" = 5)
survey <- tibble::as_tibble(lapply(codes, function(x) {
  haven::labelled_spss(replace(x, is.na(x), 5), labels, na_values = 5, label = "Trött?")
}))
survey$id <- 1:60
survey$day <- as.Date("2024-01-01") + rep(1:4, 15)
survey$notes <- as.list(1:60)
model <- lm(q1 ~ q2, codes)
small <- head(codes, 12)
twice <- function(x) 2 * x
save(small, model, twice, survey, file = "workspace.RData")
