"""The studies in which training rows and test rows differ show what their first lines say."""

from numpy.testing import assert_allclose

from cli.test_examples import example


def test_augmentation_helps_until_it_changes_the_class():
    result = example("augmentation", 32)
    plain, cropped = result["cropped/risk"].values
    assert cropped < 0.5 * plain
    # Half of the rows are b or d, and a flip leaves a guess between them.
    assert result["flipped/risk"][1] > 0.25 > 2 * result["flipped/risk"][0]
    rotated = result["rotated/risk"]
    assert rotated.sel(augment_rotate=15) < plain < 0.5 * rotated.sel(augment_rotate=180)


def test_cross_validation_does_not_see_a_shift():
    poly = example("distribution-shift")["poly"]
    error, risk = poly["cv10/error"].values, poly["risk"]
    assert_allclose(error, error[[0, 0, 0]])
    assert_allclose(error[0].min(), risk[0].min(), rtol=0.05)
    assert risk[-1].min() > 5 * error[-1].min()
    assert risk.idxmin("degree").values.tolist() == [5, 3, 1]
