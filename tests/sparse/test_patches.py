import numpy as np
import pytest
from sklearn.feature_extraction.image import extract_patches_2d

from phaseless.sparse import assemble_patches, extract_patches
from phaseless.sparse.patches import PatchGrid


def test_patches_match_scikit_learn():
    image = np.random.default_rng(0).random((9, 13), np.float32)
    expected = extract_patches_2d(image, (4, 4)).reshape(-1, 16).T
    np.testing.assert_array_equal(extract_patches(image, 4), expected)


@pytest.mark.parametrize("stride", [1, 2, 3, 5])
def test_assembling_undoes_extracting(draw, stride):
    image = draw(17, 23)
    patches = extract_patches(image, 5, stride)
    np.testing.assert_allclose(assemble_patches(patches, image.shape, stride), image, atol=1e-5)


@pytest.mark.parametrize("shape", [(77, 93), (5, 900), (900, 5), (5, 5)])
def test_blocks_average_like_the_whole(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    grid = PatchGrid.covering(shape, 5)

    def work(block):
        patches = block.extract(image)
        return block.add_up(patches * patches[:, :1]), block.spread(patches[:, 0])

    total, spread = grid.sum_blocks(image, work) / grid.overlap()
    patches = extract_patches(image, 5)
    np.testing.assert_allclose(total, assemble_patches(patches * patches[0], shape), atol=1e-5)
    np.testing.assert_allclose(spread, assemble_patches(0 * patches + patches[0], shape), atol=1e-5)


def test_a_patch_must_fit():
    with pytest.raises(ValueError, match="smaller than a patch"):
        extract_patches(np.ones((4, 9)), 5)
