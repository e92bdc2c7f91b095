"""An LSTM language model, p(x) = Π_t softmax(W h_t + b)[x_t].

The cell is from Hochreiter and Schmidhuber (1997), and tying W to the word vectors from Press and
Wolf (2017).
"""

from dataclasses import dataclass
from typing import Any

from latentia.core.estimate import Estimate
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.sentences.model import SentenceModel


@dataclass(eq=False, repr=False)
class LSTM(SentenceModel):
    """An LSTM language model of single sentences. It has no latent, so its likelihood is exact.

    Parameters
    ----------
    hidden_size : int
        The size of the LSTM's state and of the word vectors.
    dropout : float
        On the word vectors and on the states, in training.
    learning_rate : float
        AdamW's highest rate. It falls in a straight line, to zero at the end of the fit.
    batch_size : int
        Sentences of mean length in one step. A step takes more short ones, and fewer long ones.
    max_epochs : int, optional
        By default 12, or more if the corpus is too small for 1,000 steps.
    patience : int
        Stop after this many validations in a row without a gain.
    max_minutes : float, optional
        A time limit. If the epochs do not fit in it, the schedules are shortened to end on time.
    device : str, optional
        "cpu", "cuda" or "cuda:N"; by default CUDA if there is one.
    random_state : int, Generator or None
        One seed gives one model on one CPU with one number of threads.
    n_jobs : int, optional
        Threads; by default PyTorch's own setting, within any CPU quota.

    Attributes
    ----------
    vocabulary_ : list of str
        The end mark </s>, <unk>, then the words from the most frequent down.
    history_ : Rows of dict
        The training objective and the validation perplexity, at each validation.
    network_ : torch.nn.Module

    Examples
    --------
    >>> lstm = LSTM(16, max_epochs=2, random_state=0).fit(["a cat sat", "a dog sat"] * 10)
    >>> lstm.vocabulary_[:4]
    ['</s>', '<unk>', 'a', 'sat']
    """

    kind = "lstm"
    scoring = ScoringSpec(("exact",), options=("device",))

    hidden_size: int = 256

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the exact likelihood."""
        sentences = self.numbered(data)
        with self._running(options.rng, options.n_jobs, options.device) as network:
            from latentia.sentences.bounds import scoring

            return scoring.exact(network, sentences)
