"""The settings and numbers that the paper prints for its experiments (Sections 5 and 6.2)."""

import math
from fractions import Fraction

N = 4
R_MAX = Fraction(20)
ALPHA = 0.01
EPSILON = 0.5

# Tables 1 and 3 have a row for each discount and a column for each reward. Each column prints
# all-down above the discount given here, and all-right from it on.
GAMMAS = tuple(tenths / 10 for tenths in range(11))
REWARDS = {"20": 20.0, "5e": 5 * math.e, "8": 8.0, "6": 6.0}
TABLE_1 = {"20": 0.7, "5e": 0.8, "8": math.inf, "6": math.inf}
TABLE_3 = {"20": 0.6, "5e": 0.7, "8": 0.8, "6": 0.9}
SHORT_TRAINING = 20_000  # episodes, Tables 1 and 2
LONG_TRAINING = 100_000  # episodes, Tables 3 and 4

# Tables 2 and 4 print Q(s, right) at this discount, one line here for each x in [x,y].
# Every Q(s, down) is printed as 0.
TABLE_GAMMA = Fraction(3, 5)
TABLE_2 = (
    *("-1", "-1", "-1", "-1", "-1"),
    *("-0.74249", "-1", "-1", "-1"),
    *("1.108516", "-0.99927", "-0.99997"),
    *("5.794161", "-0.89989"),
    "16.19077",
)
TABLE_4 = (
    *("0.416", "-1", "-1", "-1", "-1"),
    *("2.36", "-1", "-1", "-1"),
    *("5.6", "-1", "-1"),
    *("11", "-1"),
    "20",
)

FIGURE_5_GAMMAS = (0.8, 0.9, 0.99)
FIGURE_5_STEPS = 500_000

EXTRACTED_TEXT = "We read the paper as extracted text, without its figures."
MISPRINT = "The slip may come from the text extraction that we read, and not from the paper."
