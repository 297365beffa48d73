import json

import numpy as np

from svmbench.presentation.text import strict_json


def test_nan_is_null_and_an_infinity_is_text_at_any_depth():
    document = {"C": np.float64("inf"), "grid": [{"scores": np.array([0.5, np.nan, -np.inf])}]}
    expected = {"C": "inf", "grid": [{"scores": [0.5, None, "-inf"]}]}
    assert json.loads(strict_json(document)) == expected
