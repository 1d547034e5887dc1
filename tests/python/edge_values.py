"""Inputs at the edges of their types, and a comparison that sees tails and the signs of zeros."""

import numpy as np

SPECIAL = np.float32([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.3, -0.3, 5, -5, 1e30, -1e-30])
# Every pair of them.
LEFT, RIGHT = (side.ravel().copy() for side in np.meshgrid(SPECIAL, SPECIAL))
TAILS = np.float32([s * x for x in (1e-20, 1e-7, 1e-4, 0.4, 3, 6, 9, 17, 30, 80) for s in (1, -1)])


def integer_pairs(dtype):
    """Dividends and divisors near the limits, without the one quotient that overflows."""
    limits = np.iinfo(dtype)
    values = [limits.min, limits.min + 1, -7, -1, 0, 2, 7, limits.max - 1, limits.max]
    pairs = [(a, b) for a in values for b in values if b != 0 and (a, b) != (limits.min, -1)]
    return np.array(pairs, dtype).T.copy()


def difference(actual, expected, rtol=2e-5, atol=1e-37):
    """What is wrong, or nothing. Integers must be equal, and so must the signs of zeros."""
    expected = np.asarray(expected)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape} is not {expected.dtype}{expected.shape}"
    same = actual == expected
    if expected.dtype.kind == "f":
        flipped = same & (np.signbit(actual) != np.signbit(expected))
        same = np.isclose(actual, expected, rtol, atol, equal_nan=True) & ~flipped
    if same.all():
        return None
    places = np.flatnonzero(~same)[:6]
    return f"at {places}, {actual.flat[places]} is not {expected.flat[places]}"


def assert_agree(outputs, expected, **tolerances):
    """`expected` names each output, in order."""
    pairs = zip(outputs, expected.items(), strict=True)
    found = {name: difference(actual, wanted, **tolerances) for actual, (name, wanted) in pairs}
    wrong = [f"{name}: {fault}" for name, fault in found.items() if fault]
    assert not wrong, "\n".join(wrong)
