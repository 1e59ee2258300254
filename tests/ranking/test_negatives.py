import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from semtut import reference
from semtut.hashing import split_words
from semtut.ranking.click_log import ClickLog
from semtut.ranking.negatives import choose_candidates

DOCUMENTS = st.sampled_from(["a", "A!", "b", "c", "ć", "d", "e", "f", "g"])
PAIR = st.tuples(
    st.sampled_from(["q", "Q?", "r", "s"]), st.lists(DOCUMENTS, min_size=1, max_size=3)
)


@given(st.lists(PAIR, min_size=1, max_size=12), st.none() | st.integers(1, 4), st.integers(0, 99))
def test_a_relevant_document_or_its_duplicate_is_never_a_negative(given, negatives, seed):
    log = ClickLog.of([(query, *documents) for query, documents in given])
    pairs = [[split_words(text)[0] for text in (query, *documents)] for query, documents in given]
    rows = np.arange(0, len(pairs), 2)  # relevance is known from pairs outside the batch too
    chosen = choose_candidates(log, rows, negatives, np.random.default_rng(seed))
    names = np.array(log.corpus.words)[log.corpus.texts.take(chosen.documents).values]

    for i, row in enumerate(rows):
        query, clicked, *hard = pairs[row]
        offered = names if negatives is None else names[chosen.candidates[i]]
        assert offered[chosen.clicked[i]] == clicked and not chosen.barred[i, chosen.clicked[i]]
        used = offered[~chosen.barred[i]].tolist()
        used.remove(clicked)
        allowed = set(reference.allowed_negatives(query, names, [pair[:2] for pair in pairs]))
        own = allowed & set(hard)
        assert own <= set(used) <= allowed
        assert len(used) == min(len(own) + (negatives or 99), len(allowed))
