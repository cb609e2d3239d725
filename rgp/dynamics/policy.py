"""The numbers that steer the search for a system, each with its reason."""

# Precision, as shares of a state's largest size
LEAST_NOISE = 1e-7  # a closer fit is exact: solvers that make data are seldom better, nor are our derivatives
LEAST_TOLERANCE, MOST_TOLERANCE = 1e-9, 1e-5  # of one step of the integrator
TOLERANCE_SHARE = 0.01  # of the noise, between those limits
SUSPECTED_SHARE = 0.04  # of the values, which a second start leaves out in case they are outliers
SMALL_VALUE = (
    0.1  # of a state's median size; smoothing takes no value to be more precise than one of that size
)

# Fitting
# The most steps, of which a right form needs about five; and the nats that a step must promise.
QUICK_FIT, FULL_FIT = (14, 0.05), (60, 1e-4)
SETTLED = 0.01  # of the misfit; a path that would move by less is a solution of its equations
FIRST_DAMPING, DAMPING_RATE = 1e-6, 30.0  # among slopes of length 1, which are often nearly parallel
REWEIGHTINGS = 4  # of a leader, whose noise and constants are found in turn
HELD_STEPS = 4  # that fit only the constants; without them a coarsely sampled fast system was lost
MOST_SETBACKS = 3
BATCH_VALUES = 2**21  # derivatives that one call of the integrator returns

# Evidence
LEAST_EVIDENCE = 16  # rows; a smooth misfit has about so many independent values
LEAST_TIMES, LEAST_INTERVALS = 4, 7  # in each trajectory, and in all: any fewer fit whatever is tried
SEARCHED_VALUES, LEAST_SEARCHED_TIMES = 6000, 300  # systems are compared on so many, and finished on all
WINDOWS = 4  # into which those are split, if the record is too long for thinning alone
TIMES_A_PIECE, LEAST_THINNED_TIMES = 6, 30  # that thinning leaves to a piece of a spline, and to a trajectory
FEW_TIMES = 50  # in a trajectory, among which a spline may not tell a fast cycle from noise
LESS_THINNING = 3  # from one try to the next

# Description, in nats
REPEATED_TERM = 1.5  # to say that a term is one that another rate has, as a flow from one state to another is
TIE = 1.5  # to say that a constant is an earlier one

# Screening
NODES = 4  # of Gauss's rule in each interval
MOST_TERMS = 7  # in one rate
MOST_PRODUCTS = 150  # of powers in the library; with many states that leaves out the cubes
MOST_LIBRARY, LIBRARY_SHARE = 1500, 4500  # terms for one rate, and for all: screening costs their square
BEAM = 40  # sums of each length that grow further, for each count of terms that are no plain products
SHORTLIST = 6  # sums that are fitted for each rate, besides the best of each length
RETUNED_TERMS = 4  # in the sums that later rounds rank again with their inner constants set free
SHORTLIST_NATS = 30.0  # behind the best sum, past which only an inner constant could mend another
SLACK = 2.0  # scales an integral's error along a smoothed path; 0 loses fast systems, and 1 to 4 are alike
TYPICAL_INFORMATION = 3.5  # nats that it takes to state a constant to 3%, before its error is known
BREVITIES = 1, 4, 16  # times its usual cost that a term counts as, in the systems that are tried first
WHOLE_POLYNOMIAL = 15  # terms, at the most, in a rate that is fitted only to build on

# The default search, run on one rate
STAGES = 16  # enough to try each kind of stage once
SEARCHED_ROWS = 128  # smoothed rates have no more independent values
MOST_SIZE = 40  # nodes; a larger formula follows the errors of the smoothing

# Rounds
ROUNDS = 4  # with no limit given
QUIET_ROUNDS = 2  # that a system must stand, if it leaves only noise
MOST_PASSES = 6  # of screening in one round, at the least effort
MOST_EFFORT = 4  # times the beam, the shortlist and the passes; each round adds one
LEADERS = 4  # systems that are tidied, and that take turns as the one to build on
KEPT_SYSTEMS = 40  # each of which holds a path
REAL_GAIN = 1.0  # nats; a smaller one is only a refit
PLAIN_CONSTANTS = 3  # in an exact rate; each further one hints at a series, which must stand one more round
FINISHING_SHARE, LONG_FINISHING_SHARE = 0.04, 0.15  # of `max_time` for the last fits; and on a long record

# Tidying
MOST_DISTANCE = 2.5  # standard errors by which a snap or a tie may move a constant
# Some simple number is always near. So a constant becomes one only if its relative standard error is under
# the first of these times that number's probability, or under the second.
SNAPPED_PRECISION, EXACT_PRECISION = 0.03, 1e-5
# Likewise to become 1, or another constant. At 5%, unequal rates of predation were tied.
UNIT_PRECISION, TIED_PRECISION = 0.03, 0.015

# Reports
FINALIST_NATS = 10.0  # behind the lead on a part of the rows, within which a system is tried on all
LEAST_DIGITS, ROUNDING_MISFIT = 4, 0.05  # of a parameter; and the chi-squared that rounding them may add
MOST_RIVALS, LEAST_WEIGHT = 5, 1e-3
TELLING_GAIN = 2.0  # nats, as from a term that is two standard errors from zero
SETTLED_WEIGHT = 0.9  # of the model beside its rivals
SERIES_CONSTANTS = 5  # in a rate, from which the summary says that it may be a series
POOR_FIT = 0.5  # an R2 under which `fit` itself warns
MISFIT_EVIDENCE = 0.6  # of the rows; errors that amount to fewer are no chance
