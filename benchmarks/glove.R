# Go from text to saved GloVe vectors with text2vec and rsparse. Print each step's seconds.
# Arguments: text, output, threads, dimensions, window, minimum count, x_max, epochs.
suppressMessages(library(text2vec))
given <- commandArgs(trailingOnly = TRUE)
numbers <- as.list(as.integer(given[3:8]))
names(numbers) <- c("threads", "dim", "window", "min_count", "x_max", "epochs")
for (package in c("text2vec", "rsparse")) lgr::get_logger(package)$set_threshold("error")
step <- function(name, work) cat(name, system.time(work)[["elapsed"]], "\n")

step("vocabulary", {
  tokens <- itoken(space_tokenizer(readLines(given[1])), progressbar = FALSE)
  words <- prune_vocabulary(create_vocabulary(tokens), term_count_min = numbers$min_count)
})
step("counting", {
  pairs <- create_tcm(tokens, vocab_vectorizer(words), skip_grams_window = numbers$window)
})
step("training", {
  set.seed(0)
  model <- rsparse::GloVe$new(rank = numbers$dim, x_max = numbers$x_max)
  vectors <- model$fit_transform(
    pairs, n_iter = numbers$epochs, convergence_tol = -Inf, n_threads = numbers$threads
  ) + t(model$components)
})
step("saving", write.table(signif(vectors, 6), given[2], quote = FALSE, col.names = FALSE))
