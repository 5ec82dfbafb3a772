# The constants and structures of the loop. `sim.packing` fills them.

cpdef enum:
    LANES = 8
    BLOCK = 64  # steps for which schedules are held
    WIDE = 0  # the `width` of a row with more than eight actions
    SHARED_CHANCES = 0  # one partition of the draws serves every pair, as when there is no chance
    FOUR_OUTCOMES = 1
    ANY_OUTCOMES = 2

# The size and the members of each set of up to eight actions.
cdef uint8_t[256] SIZE
cdef uint8_t[256][8] MEMBER
for mask in range(256):
    for action in range(8):
        if mask >> action & 1:
            MEMBER[mask][SIZE[mask]] = action
            SIZE[mask] += 1

# Every count of actions up to six divides 60, so a number below 60 chooses evenly from any set.
cdef enum:
    PLACES = 60

cdef uint8_t[PLACES][64] NTH_ACTION
for mask in range(1, 64):
    for place in range(PLACES):
        NTH_ACTION[place][mask] = MEMBER[mask][place * SIZE[mask] // PLACES]

HAS_AVX2 = has_avx2()


cdef inline bint by_sixtieths(int width) noexcept nogil:
    return width != WIDE and width <= 6


cdef struct Summary:  # follows a row's Q values; the row ends with its visit counts
    double best
    uint32_t choices[2]  # greedy and available actions: a bit each, or their number if WIDE

cdef struct Ranking:  # follows the Summary if WIDE, and is followed by a list of the greedy actions
    double rival  # at least the value of every action that is not greedy, and less than `best`
    uint64_t offered  # where the list of available actions starts

cdef struct Outcome:
    double reward
    uint32_t after  # the next row's offset; 0 ends the episode
    uint32_t upto  # the largest 32-bit draw that gives this outcome or an earlier one

cdef struct Span:  # where a pair's outcomes are, unless they are all in tables of slots
    int64_t first, count

cdef struct Fork:  # stands in an Outcome's place under FOUR_OUTCOMES
    # Both hold 16 bits for each outcome, from the lowest.
    uint64_t tops  # a one, and the top 15 bits of its `upto`
    uint64_t afters  # the next row's number

cdef struct Move:
    uint64_t after
    double reward

cdef struct Streams:
    uint64_t[LANES] a, b, c, d

cdef struct Lane:
    uint32_t at, next_start
    double gamma, reward
    int64_t episode_start, episodes, stop_at, last_change

cdef struct Change:  # what an update did
    double* q
    uint64_t action
    double old, new
    bint was_greedy  # kept only if WIDE

cdef struct Tick:  # one step's random numbers
    uint64_t[LANES] exploring
    uint64_t[LANES] draw  # 32 random bits, or the address of a table under SHARED_CHANCES
    uint64_t[LANES] place  # the address of a line of NTH_ACTION, or else 32 random bits

cdef struct Core:
    Tick[BLOCK] ticks
    Streams acting, moving, starting
    Lane[LANES] lane
    char* rows
    const char* slots
    const char* spans  # laid out as the slots are
    const double* rewards  # of each Fork's outcomes
    const Outcome* outcomes
    const Outcome* starts
    const uint32_t* offered
    const double* settings  # for each block: α, ε·2³², and each lane's γ
    int64_t lanes, actions, row_bytes, width, moves, start_count, time_limit
    int64_t step, last_step, next_time_out, first_block, blocks
    uint64_t every  # the number of actions; `actions` counts the padding too
    uint64_t tables, table_bytes, most_outcomes
    uint64_t[3] cuts
    uint64_t explore_below
    uint64_t spare_draw  # the unused half of a single run's latest word
    double alpha
    bint first_ties, exploring_starts, unusual  # It is unusual with either of these.
    bint plain  # neither unusual, nor with curves to keep

cdef struct Shape:  # a local copy, which the compiler turns into constants and registers
    char* rows
    const char* slots
    const uint32_t* offered
    double alpha
    int64_t lanes, actions, row_bytes, width, moves
    uint64_t every
    bint avx2, plain, single
