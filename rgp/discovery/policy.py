"""The policy of the default search: the numbers that steer it, each with its reason.

docs/results-discovery.md measures the levers. The numbers were set on the tuning halves of the suites.
Each kind's share of the stages is in `kinds`.
"""

from rgp.pool import PoolSettings

# A stage makes many random choices, so that no one mistake is made every time. Measurements cannot tell
# finer differences between their chances than these.
SELDOM, EVEN, MOSTLY = 0.2, 0.5, 0.8

# Rounds
STAGES = 150  # with no limit given; later stages seldom change the result
STAGES_A_ROUND = 12  # enough to keep a laptop's cores busy

# The choice of a kind. Its credit is a running mean of its rewards, of which a fit as close as the best is 1.
LEAD_REWARD = 4.0  # taking the lead matters far more than nearing it
CREDIT_RATE = 0.35  # a kind's worth changes within a few of its stages
LEAST_CREDIT = 0.25  # so that no kind dies out

# Whole formulas are larger than the paper's programs, and so are their useful parts.
POOL = PoolSettings(
    hall_of_fame_size=20,
    mined=10,
    mined_sizes=(2, 11),
    exploited=12,
    explored=10,
    exploited_per_tree=(1, 2),
    explored_per_tree=(0, 1),
    patience=12,
    keep_best=False,
)

# Rows
JUDGED_ROWS = 10_000  # formulas are compared on at most so many, and confirmed on all
SURVEYED_ROWS = 2000  # enough for a rank correlation or a typical value
SCREENED_ROWS = 256  # enough to rank a stage's formulas, or to read signs and slopes
FEW_ROWS = 64  # enough to tell formulas apart when there is no noise; four times as many when there is some
SUSPECTED_SHARE = 0.04  # of the rows, which a stage may drop as outliers that the best formula has not shown
MOST_COLUMNS = 10  # in one view; random programs seldom pick the right few among more

# Noise or misfit? The rank correlation of neighbouring rows' residuals is near 0 for one and 1 for the other.
NOISY, VERY_NOISY, ONLY_NOISE = 0.5, 0.3, 0.1
# That shows noise only among so many rows, in so few columns, at such a share of the usual distance.
DENSE_ROWS, DENSE_COLUMNS, DENSE_DISTANCE = 200, 6, 0.2
WAVE_KURTOSIS = 1.62  # a sine's is 1.5, and that of the flattest noise, from rounding, is 1.8
CLOSE_FIT = 3.0  # nats a row beside a flat curve (R2 of 0.998); under two thirds of it a fit is rough

# Guidance. On all rows a long approximation beats a short near miss, which is the better start. So stages are
# guided by lengths on as few rows as let the best formula gain these nats, and no fewer than these rows.
GUIDING_NATS, LEAST_GUIDING_ROWS = 150, 12
TIDYING_MARGIN = 6.0  # nats behind the lead, which tidying may make up
REAL_GAIN = 2.0  # nats; a smaller one is only a refit

# Work in a stage
FITTING_STEPS = 10  # of Levenberg-Marquardt, to rank a rough formula; five times as many to finish one
LEADERS = 2  # formulas of a stage that choose their own noise, and are offered to the hall of fame
PROGRAM_SIZES = 10, 28  # the range of a stage's limit on size; readouts supply the rest of a formula
ROOM_TO_GROW = 12  # nodes beyond the formula that a stage starts from, and the most in a first program
EFFORTS = 0.8, 2.0  # populations, as multiples of `population_size`; half as large if constants are fitted
PROMISES = 0.15, 5e-3  # of the error, for a fitting step without and with noise; the right form gains decades
MOST_TERMS = 12  # of a sparse sum; more would pass the usual limit on size
SPARSE_STEPS, SPARSE_TRIES = 55, 4  # terms that one try adds; tries in a stage, which then costs as others do
MOST_ATOMS = 200  # beyond the columns; among more, a wrong one fits by luck
POLYNOMIAL_TERMS = 36  # that are solved for at once; higher powers are too alike for float64
GRAFT_ROUNDS, GRAFT_NODES, GRAFTS_FITTED = 3, 5, 12  # a linearisation is good to about the tenth best graft
WHIM = 3.0  # nats of chance in ranking grafts, so that stages from one start try different forms
NATS_A_NODE = 1.8  # about what the description length charges
RATES, GENTLEST, SHARPEST = 5, 0.3, 4.5  # fitting finds a rate from within a factor of 2 or so
CENTRES = 16  # places for a shape along a column; fitting finds one from within its width
MOST_SHAPES = 4  # in one sum
PATCH_NATS = 12.0  # that a wave or a narrow peak must promise, since thousands are tried

# Templates
TEMPLATE_STAGES = 20  # with no limit given; they then take about as long as the default search
INNER_STAGES = 6, 30  # of the default search on one function: the cheap kinds alone, or each kind and more
SKETCHES, SKETCH_STARTS = 6, 16  # tries at a fresh start, and the values tried for each
SKETCH_TERMS, SKETCHED_ROWS = 56, 512  # a quintic in three arguments, and rows enough for two of those
CLOSE_SKETCH = 1e-7  # of the mean square of y; such a sketch needs no rival, and the rows have no noise
PARTS_TRIED = 5  # of one function's formulas, in the whole

# Stopping: the stages that a formula must stand, since each of these may be a sign of a mere approximation.
SETTLED_STAGES = 3  # before a pass over all rows is spent on it
NOISE_WAIT = 8  # on noisy rows, at the least; then (size/3)**2 more
WAIT_A_CONSTANT = 15  # for each fitted constant past the first; if exact, for each long one past the second
SHORT_DIGITS = 5  # no series has coefficients so short by chance
PLAIN_SIZE = 28  # an exact formula waits two stages for each further node
FLAT_WAIT = 100  # for a flat curve, or an exact one with outliers, whose cause may yet be found
THRIFTY_WAIT = 30  # for an exact fit by a costly operator
UNREDUCED_WAIT = 12  # for an exact ratio of sums, in which sparse regression may leave a common factor
