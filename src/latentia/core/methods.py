"""A methods paragraph, and the works that such paragraphs cite."""

from collections.abc import Sequence
from dataclasses import dataclass

import latentia

#: Each work, by the label that a sentence cites it with.
REFERENCES = {
    "Angelopoulos et al. 2023": "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I. and "
    "Zrnic, T. (2023). Prediction-powered inference. Science 382, 669–674.",
    "Bell and McCaffrey 2002": "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in "
    "standard errors for linear regression with multi-stage samples. Survey Methodology 28, "
    "169–181.",
    "Benjamini and Hochberg 1995": "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289–300.",
    "Blei et al. 2003": "Blei, D. M., Ng, A. Y. and Jordan, M. I. (2003). Latent Dirichlet "
    "allocation. Journal of Machine Learning Research.",
    "Burda et al. 2016": "Burda, Y., Grosse, R. and Salakhutdinov, R. (2016). Importance weighted "
    "autoencoders. ICLR.",
    "Chang et al. 2009": "Chang, J., Boyd-Graber, J., Gerrish, S., Wang, C. and Blei, D. M. "
    "(2009). Reading tea leaves: how humans interpret topic models. NeurIPS 22, 288–296.",
    "Egami et al. 2022": "Egami, N., Fong, C. J., Grimmer, J., Roberts, M. E. and Stewart, B. M. "
    "(2022). How to make causal inferences using texts. Science Advances 8.",
    "Egami et al. 2023": "Egami, N., Hinck, M., Stewart, B. M. and Wei, H. (2023). Using imperfect "
    "surrogates for downstream inference: design-based supervised learning for social science "
    "applications of large language models. NeurIPS 36.",
    "Griffiths and Steyvers 2004": "Griffiths, T. L. and Steyvers, M. (2004). Finding scientific "
    "topics. PNAS.",
    "Guarniero et al. 2017": "Guarniero, P., Johansen, A. M. and Lee, A. (2017). The iterated "
    "auxiliary particle filter. Journal of the American Statistical Association.",
    "Hofmann 1999": "Hofmann, T. (1999). Probabilistic latent semantic indexing. SIGIR.",
    "Horvitz and Thompson 1952": "Horvitz, D. G. and Thompson, D. J. (1952). A generalization of "
    "sampling without replacement from a finite universe. Journal of the American Statistical "
    "Association 47, 663–685.",
    "Krippendorff 2004": "Krippendorff, K. (2004). Content analysis: an introduction to its "
    "methodology, second edition. Sage.",
    "McCarthy 1969": "McCarthy, P. J. (1969). Pseudo-replication: half samples. Review of the "
    "International Statistical Institute 37, 239–264.",
    "Minka 2000": "Minka, T. P. (2000). Estimating a Dirichlet distribution. Technical report.",
    "Neal and Hinton 1998": "Neal, R. M. and Hinton, G. E. (1998). A view of the EM algorithm that "
    "justifies incremental, sparse, and other variants. Learning in Graphical Models.",
    "Nigam et al. 2000": "Nigam, K., McCallum, A. K., Thrun, S. and Mitchell, T. (2000). Text "
    "classification from labeled and unlabeled documents using EM. Machine Learning.",
    "Simonsohn et al. 2020": "Simonsohn, U., Simmons, J. P. and Nelson, L. D. (2020). "
    "Specification curve analysis. Nature Human Behaviour 4, 1208–1214.",
    "Wallach et al. 2009": "Wallach, H. M., Murray, I., Salakhutdinov, R. and Mimno, D. (2009). "
    "Evaluation methods for topic models. ICML.",
    "Wilson 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and "
    "statistical inference. Journal of the American Statistical Association 22, 209–212.",
}


@dataclass(frozen=True, repr=False)
class Methods:
    """A paragraph on what an analysis did, for a paper. ``str()`` gives it with its references.

    Attributes
    ----------
    text : str
        The sentences on the analysis.

    Examples
    --------
    >>> Methods("We fitted pLSA (Hofmann 1999).").references
    ['Hofmann, T. (1999). Probabilistic latent semantic indexing. SIGIR.']
    """

    text: str

    @property
    def references(self) -> list[str]:
        """The works that it cites, in alphabetical order."""
        return sorted(work for label, work in REFERENCES.items() if label in self.text)

    def __str__(self) -> str:
        paragraph = f"{self.text} The software was Latentia {latentia.__version__}."
        return "\n\n".join([paragraph, *self.references])

    __repr__ = __str__


def in_words(items: Sequence[object], joiner: str = "and") -> str:
    """List one or more things as a sentence does.

    Examples
    --------
    >>> in_words([10, 20, 30]), in_words(["one"])
    ('10, 20 and 30', 'one')
    """
    *first, last = map(str, items)
    return f"{', '.join(first)} {joiner} {last}" if first else last
