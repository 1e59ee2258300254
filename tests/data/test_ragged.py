import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from semtut.data.ragged import Ragged


@given(st.lists(st.lists(st.integers(0, 9), max_size=5), min_size=1), st.data())
def test_take_and_pad_agree_with_lists(rows, data):
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1)))
    values, lengths = (
        np.array([x for row in rows for x in row], int),
        np.array([len(row) for row in rows]),
    )
    taken = Ragged.from_lengths(values, lengths).take(np.array(chosen, int))
    expected = [rows[i] for i in chosen]
    width = max(map(len, expected), default=0)
    assert taken.padded(-1).tolist() == [r + [-1] * (width - len(r)) for r in expected]
    assert taken.padded(-1, left=True).tolist() == [[-1] * (width - len(r)) + r for r in expected]
