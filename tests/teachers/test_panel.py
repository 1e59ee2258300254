import numpy as np
import pytest
import torch

from semtut.losses.cosines import cosine_matrix
from semtut.teachers.panel import Panel

CPU, ROWS = torch.device("cpu"), np.arange(8)


def targets(teachers, texts, prompts=None):
    return Panel(teachers, prompts, 8, CPU).targets(texts[:8], ROWS)[ROWS]


def test_the_panels_cosine_is_the_mean_of_its_teachers(teacher, student, texts):
    loud = 1000 * torch.randn(8, 5, generator=torch.manual_seed(0))
    joined = targets([teacher, student, loud], texts, [texts[9], None, None])
    each = [teacher.encode(texts[:8], prompt=texts[9]), student.encode(texts[:8]), loud]
    mean = sum(cosine_matrix(torch.as_tensor(vectors)) for vectors in each) / 3
    torch.testing.assert_close(joined @ joined.T, mean)


def test_vectors_from_any_source(texts):
    vectors = np.random.default_rng(0).integers(1, 99, (8, 3))
    np.save("vectors.npy", vectors.astype(np.float16))
    tensor = torch.tensor(vectors)
    for form in [vectors.tolist(), list(vectors), tensor, list(tensor), "vectors.npy", [vectors]]:
        torch.testing.assert_close(targets(form, texts), targets(vectors, texts))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 0])
def test_vectors_without_a_direction_are_refused_by_row(bad):
    vectors = np.ones((8, 3))
    vectors[[2, 5]] = bad
    with pytest.raises(ValueError, match=r"rows \[2, 5\]"):
        Panel(vectors, None, 8, CPU).check_rows(ROWS)


def test_mismatches():
    with pytest.raises(ValueError, match=r"each of the 9 texts; got shape \[8, 3\]"):
        Panel(np.ones((8, 3)), None, 9, CPU)
    with pytest.raises(ValueError, match=r"1 teacher\(s\) and 2 prompt"):
        Panel(np.ones((8, 3)), ["a", "b"], 8, CPU)
    with pytest.raises(ValueError, match="already computed"):
        Panel(np.ones((8, 3)), "query: ", 8, CPU)
