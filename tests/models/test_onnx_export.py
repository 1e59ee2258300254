import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import semtut


def test_exported_vectors_match_at_any_size(model, ragged):
    semtut.export_onnx(model, "tower.onnx", role="query")
    session = onnxruntime.InferenceSession("tower.onnx", providers=["CPUExecutionProvider"])
    for texts in (ragged, ragged[:1], [""]):
        (vectors,) = session.run(["vectors"], semtut.onnx_inputs(model, texts))
        np.testing.assert_allclose(vectors, model.encode_query(texts), atol=1e-5)
    for folder in (Path(semtut.__file__).parent, sys.prefix):
        assert str(folder).encode() not in Path("tower.onnx").read_bytes()
    with pytest.raises(FileExistsError):
        semtut.export_onnx(model, "tower.onnx")
