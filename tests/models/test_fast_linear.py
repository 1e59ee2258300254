import pytest
import torch
import torch.nn.functional as F

from semtut.models.fast_linear import FastLinearLayers, linear


@pytest.mark.parametrize("shape", [(300, 128), (20, 16, 128), (3, 128), (128,)])
def test_values_and_gradients_are_those_of_torchs_linear(shape):
    torch.manual_seed(0)
    given = [torch.randn(s, requires_grad=True) for s in (shape, (200, 128), (200,))]
    found, wanted = (
        (y := f(*given), torch.autograd.grad(y.square().mean(), given)) for f in (linear, F.linear)
    )
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)


def test_a_models_large_layers_are_rerouted_only_inside_the_block():
    layer, rows = torch.nn.Linear(128, 200), torch.randn(300, 128)
    with FastLinearLayers():
        inside = layer(rows)
    outside = layer(rows)
    torch.testing.assert_close(inside, outside)
    assert "Addmm" in outside.grad_fn.name() and "Addmm" not in inside.grad_fn.name()
