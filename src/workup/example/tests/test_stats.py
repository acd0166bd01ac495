from commute.stats import median, spread


def test_median_of_three():
    assert median([31, 20, 24]) == 24


def test_median_of_four():
    assert median([40, 20, 30, 22]) == 26
    assert median([1, 2, 3, 4]) == 2.5


def test_median_leaves_its_input_alone():
    values = [3, 1, 2]
    median(values)
    assert values == [3, 1, 2]


def test_spread():
    assert spread([31, 20, 24]) == 11
