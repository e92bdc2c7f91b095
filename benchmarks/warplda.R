# Fit text2vec's WarpLDA to a Matrix Market file. Write its topics' counts, and print its CPU seconds.
# Arguments: counts, output, topics, sweeps, alpha, beta.
suppressMessages(library(text2vec))
given <- commandArgs(trailingOnly = TRUE)
numbers <- as.numeric(given[3:6])
counts <- as(Matrix::readMM(given[1]), "CsparseMatrix")
dimnames(counts) <- lapply(dim(counts), seq_len)
lgr::get_logger("text2vec")$set_threshold("error")

# fit_transform goes on to infer the documents' weights, which is no part of the fit.
FitAlone <- R6::R6Class(inherit = LDA, private = list(transform_internal = function(...) list()))
model <- FitAlone$new(numbers[1], doc_topic_prior = numbers[3], topic_word_prior = numbers[4])
set.seed(0)
spent <- system.time(model$fit_transform(
  counts, n_iter = numbers[2], convergence_tol = -Inf, n_check_convergence = numbers[2],
  progressbar = FALSE
))
writeBin(as.double(model$components), given[2])
cat(spent[["user.self"]] + spent[["sys.self"]])
