"""Make a new model by naming, merging and setting aside topics. :mod:`.codebook` has the maths."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Floats, normalised
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount, check_record
from latentia.topics import codebook
from latentia.topics.measures.examples import Examples
from latentia.topics.measures.presenting import TopicPresentation


class TopicEditing(TopicPresentation):
    """The part of a topic model that changes its topics after the fit."""

    def edit(
        self, *, names: Any = None, merge: Any = (), set_aside: Any = (), restore: Any = ()
    ) -> Self:
        """Return a new model, with some topics named, merged or set aside.

        Every argument gives topics by their numbers or names in this model, which stays as it is.
        The new one knows no training document's id or text.

        Parameters
        ----------
        names : mapping of topic to str, or list with a name for every topic, optional
            None takes a name away. To name a merged topic, name any of its parts.
        merge : list of lists of topics
            Each list becomes one topic, in the place of its lowest. Later topics move up.
        set_aside, restore : list of topics
            Topics to leave out of plots, lists and health checks, and topics to bring back. They
            stay in the model with their tokens, so no likelihood and no other share changes.

        Examples
        --------
        >>> from latentia import PLSA
        >>> model = PLSA.from_parameters([[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["cat", "bond", "dog"])
        >>> edited = model.edit(merge=[[0, 2]], names={0: "Pets", 1: "Money"})
        >>> edited.topic_names_, edited.topic_word_[0].tolist()
        (['Pets', 'Money'], [0.5, 0.0, 0.5])
        """
        names = {} if names is None else names
        groups, entries = codebook.revised(self._entries(), names, merge, set_aside, restore)
        edited: Self = copy.deepcopy(self)
        edited._take_edits(groups, entries)
        return edited

    def _take_edits(self, groups: list[list[int]], entries: list[codebook.Entry]) -> None:
        if len(groups) < len(self.topic_word_):
            members = np.zeros((len(groups), len(self.topic_word_)))
            for row, group in zip(members, groups, strict=True):
                row[group] = 1
            self._merge(members)
            self._summary = codebook.merged_summary(self._summary, groups)
        self._codebook = entries
        self._examples = Examples.none(len(groups))

    def _merge(self, members: Floats) -> None:
        """Merge the parameters. ``members`` is new topics × old, with a 1 for each part.

        A model with a prior for each topic extends this, to add those up.
        """
        parts = normalised(members * np.maximum(self.fitted_topics().shares, 1e-12))
        self.topic_word_ = parts @ self.topic_word_
        if self._imported_shares is not None:
            self._imported_shares = members @ self._imported_shares
        if "n_components" in self.get_params():
            self.set_params(n_components=len(members))

    def set_topic_tokens(self, tokens: ArrayLike) -> None:
        """Record how many tokens another tool's fit gave each topic."""
        counts = np.asarray(tokens, np.float64)
        if counts.shape != (len(self.topic_word_),) or not (
            0 <= counts.min() <= counts.max() < 1e300
        ):
            raise LatentiaError("The topics' tokens must be one finite count for each topic.")
        self._imported_shares = normalised(counts) if counts.any() else None

    def _export_edits(self) -> dict[str, Any]:
        shares = None if self._imported_shares is None else self._imported_shares.tolist()
        state = {"codebook": self._codebook, "imported_shares": shares}
        return {name: value for name, value in state.items() if value}

    def _restore_edits(self, state: dict[str, Any]) -> None:
        if "imported_shares" in state:
            shares = check_record("imported_shares", state["imported_shares"], list[Amount])
            self.set_topic_tokens(shares)
        if "codebook" in state:
            entries = check_record("codebook", state["codebook"], list[codebook.Entry])
            if len(entries) != len(self.topic_word_):
                raise LatentiaError("its topics and its codebook differ in number")
            codebook.check(entries)
            self._codebook = entries
