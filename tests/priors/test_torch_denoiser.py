import numpy as np
import pytest

import phaseless as pl

torch = pytest.importorskip("torch")

TRUTH = np.exp(0.3j * pl.objects.surface("mountain", (24, 24)))
OPTICS = pl.CodedDiffraction(pl.random_masks(8, TRUTH.shape), centered=False)
FRAMES = pl.simulate(TRUTH, OPTICS, pl.noise_for(TRUTH, OPTICS, 100))


class Smoother(torch.nn.Module):
    """Notes whether each output has a graph, and whether any input came with one."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor(0.2))
        self.graphs_in, self.graphs_out = [], []

    def forward(self, image, sigma):
        image = torch.as_tensor(image)
        neighbours = sum(image.roll(step, axis) for step in (1, -1) for axis in (0, 1)) / 4
        clean = image + self.weight * (neighbours - image)
        self.graphs_in.append(image.requires_grad)
        self.graphs_out.append(clean.requires_grad)
        return clean


@pytest.mark.parametrize("kind", [np.asarray, torch.as_tensor])
def test_a_module_builds_no_graph(kind):
    module = Smoother()
    result = pl.reconstruct(kind(FRAMES), OPTICS, pl.Adaptive(iterations=5), prior=module)
    assert module.graphs_out
    assert not any(module.graphs_out)
    assert pl.metrics.phase_rmse(result.field, TRUTH) < 0.1
    assert module.weight.requires_grad
    assert torch.is_grad_enabled()


def test_a_graph_that_the_denoiser_asks_for_ends_with_the_call():
    module = Smoother()
    denoiser = torch.enable_grad()(module.forward)
    frames = torch.as_tensor(FRAMES)
    result = pl.reconstruct(frames, OPTICS, pl.Adaptive(iterations=5), prior=denoiser)
    assert all(module.graphs_out)
    assert not any(module.graphs_in)
    assert not result.field.requires_grad
