# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""The Q-learning loop. `sim.reference` is its meaning, and `sim.packing` lays out its memory.

Up to LANES runs take their steps in turn, so the processor works on one while another waits.
Random numbers are made for four lanes at once, BLOCK steps at a time.
`width`, `moves` and `avx2` are constants in every compiled copy of the loop.
"""

from libc.float cimport DBL_MAX
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "_tabular.h" nogil:
    ctypedef uint64_t Words
    Words* four(uint64_t first)
    uint64_t xoshiro(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
    Words xoshiro4 "xoshiro"(Words a, Words b, Words c, Words d)
    bint has_avx2()
    unsigned store_avx2(double* q, int width, uint64_t action, double value, double* best)
    bint unlikely(bint condition)

cpdef enum:
    LANES = 8
    BLOCK = 64  # steps for which schedules are held
    WIDE = 0  # the `width` of a row with more than six actions
    ONE_OUTCOME = 0
    FOUR_OUTCOMES = 1
    ANY_OUTCOMES = 2

# Every count of actions up to six divides 60, so a number below 60 chooses evenly from any set.
cdef enum:
    PLACES = 60

cdef uint8_t[64][64] NTH_ACTION
for mask in range(1, 64):
    members = [action for action in range(6) if mask >> action & 1]
    for place in range(PLACES):
        NTH_ACTION[mask][place] = members[place * len(members) // PLACES]

HAS_AVX2 = has_avx2()


cdef struct Summary:  # follows a row's Q values, and is followed by its visit counts
    double best
    uint32_t choices[2]  # greedy and available actions: a bit each, or their number if WIDE

cdef struct Outcome:
    double reward
    uint32_t after  # the next row's offset; 0 ends the episode
    uint32_t upto  # the largest 32-bit draw that gives this outcome or an earlier one

cdef struct Span:  # stands in an Outcome's place under ANY_OUTCOMES
    int64_t first, count

cdef struct Move:
    double* q
    uint64_t action
    const Outcome* outcome
    double value

cdef struct Streams:
    uint64_t[LANES] a, b, c, d

cdef struct Lane:
    char* rows
    uint64_t at
    double gamma, reward
    int64_t last_change, episode_start, episodes, stop_at

cdef struct Core:
    uint64_t[BLOCK][LANES] words, exploring, place, luck
    Streams acting, moving, starting
    Lane[LANES] lane
    const char* slots
    const Outcome* outcomes
    const Outcome* starts
    const double* settings  # for each block: α, ε·2³², and each lane's γ
    int64_t lanes, actions, width, moves, start_count, time_limit
    int64_t step, last_step, next_time_out, first_block, blocks
    uint64_t tie_mask
    double alpha
    bint exploring_starts


cdef inline uint64_t one_word(Streams* s, int i) noexcept nogil:
    return xoshiro(s.a[i], s.b[i], s.c[i], s.d[i])


cdef inline void block_of_words(Streams* s, int i, uint64_t[BLOCK][LANES] words) noexcept nogil:
    """For the four lanes from i."""
    cdef Words a = four(s.a[i])[0], b = four(s.b[i])[0], c = four(s.c[i])[0], d = four(s.d[i])[0]
    cdef int t
    for t in range(BLOCK):
        four(words[t][i])[0] = xoshiro4(a, b, c, d)
    four(s.a[i])[0], four(s.b[i])[0], four(s.c[i])[0], four(s.d[i])[0] = a, b, c, d


cdef inline uint64_t pick(uint64_t word, uint64_t count) noexcept nogil:
    """A uniform place below `count`, from the low half of the word."""
    return (<uint64_t><uint32_t>word * count) >> 32


cdef inline const Outcome* search(const Outcome* first, int64_t count, uint32_t luck) noexcept nogil:
    cdef int64_t half
    while count > 1:
        half = count >> 1
        first += half * (luck > first[half - 1].upto)
        count -= half
    return first


cdef inline void force_exploring(Core* core, int64_t t, int i, int width) noexcept nogil:
    core.exploring[t][i] = 1
    core.place[t][i] = core.words[t][i] if width == WIDE else pick(core.words[t][i], PLACES)


cdef inline void begin_block(Core* core, int width, int moves) noexcept nogil:
    cdef int64_t block = min(core.step // BLOCK - core.first_block, core.blocks - 1)
    cdef const double* settings = core.settings + block * (2 + LANES)
    cdef uint64_t explore_below = <uint64_t>settings[1], tie_mask = core.tie_mask
    cdef Words word, exploring
    cdef int t, i
    for i in range(0, core.lanes, 4):
        block_of_words(&core.acting, i, core.words)
        for t in range(BLOCK):
            word = four(core.words[t][i])[0]
            exploring = ((word >> 32) - explore_below) >> 63
            word &= (tie_mask | (0 - exploring)) & 0xFFFFFFFFULL
            four(core.exploring[t][i])[0] = exploring
            four(core.place[t][i])[0] = word if width == WIDE else (word * <uint64_t>PLACES) >> 32
        if moves != ONE_OUTCOME:
            block_of_words(&core.moving, i, core.luck)
    core.alpha = settings[0]
    for i in range(core.lanes):
        core.lane[i].gamma = settings[2 + i]
        if core.exploring_starts and core.lane[i].episode_start == core.step:
            force_exploring(core, 0, i, width)


cdef inline void begin_episode(Core* core, int i, int64_t step, int width) noexcept nogil:
    cdef Lane* lane = &core.lane[i]
    cdef const Outcome* start = core.starts
    lane.episode_start = step
    if core.exploring_starts:
        start += pick(one_word(&core.starting, i), core.start_count)
        if step % BLOCK:
            force_exploring(core, step % BLOCK, i, width)
    elif core.start_count > 1:
        start = search(start, core.start_count, one_word(&core.starting, i) >> 32)
    lane.at = start.after


cdef inline void end_episode(Core* core, int i, int64_t step, int width) noexcept nogil:
    core.lane[i].episodes += 1
    if unlikely(core.lane[i].episodes == core.lane[i].stop_at):
        core.last_step = step
    begin_episode(core, i, step, width)


cdef inline void time_out(Core* core, int width) noexcept nogil:
    cdef int64_t oldest = core.step
    cdef int i
    for i in range(core.lanes):
        if core.step - core.lane[i].episode_start == core.time_limit:
            end_episode(core, i, core.step, width)
        oldest = min(oldest, core.lane[i].episode_start)
    core.next_time_out = oldest + core.time_limit


cdef inline uint64_t choose_wide(const double* q, double least, uint64_t place) noexcept nogil:
    """The action at this place among those worth at least `least`."""
    cdef uint64_t action = 0, seen = q[0] >= least
    while seen <= place:
        action += 1
        seen += q[action] >= least
    return action


cdef inline uint32_t store(
    double* q, int64_t actions, uint64_t action, double value, double* best, bint wide
) noexcept nogil:
    """Sets one value and the row's best. Returns the greedy actions, as `Summary` holds them."""
    cdef uint32_t greedy = 0
    cdef int64_t a
    q[action] = value
    cdef double top = q[0]
    for a in range(1, actions):
        top = q[a] if q[a] > top else top
    for a in range(actions):
        greedy += <uint32_t>(q[a] >= top) << (0 if wide else a)
    best[0] = top
    return greedy


cdef inline Move act(Core* core, int i, uint64_t t, int width, int moves) noexcept nogil:
    """Chooses an action and draws its outcome."""
    cdef uint64_t at = core.lane[i].at, action
    cdef double* q = <double*>(core.lane[i].rows + at)
    cdef Summary* summary = <Summary*>(q + (core.actions if width == WIDE else width))
    cdef uint32_t choices = summary.choices[core.exploring[t][i]]
    if width == WIDE:
        least = -DBL_MAX if core.exploring[t][i] else summary.best
        action = choose_wide(q, least, pick(core.place[t][i], choices))
    else:
        action = NTH_ACTION[choices][core.place[t][i]]
    (<uint32_t*>(summary + 1))[action] += 1

    cdef uint64_t slot = at + action * sizeof(Outcome)
    cdef const Outcome* outcome = <const Outcome*>(core.slots + slot)
    cdef uint32_t luck = core.luck[t][i] >> 32
    if moves == FOUR_OUTCOMES:
        outcome = <const Outcome*>(core.slots + 4 * slot)
        outcome += <uint64_t>(luck > outcome[0].upto) + (luck > outcome[1].upto) + (luck > outcome[2].upto)
    elif moves == ANY_OUTCOMES:
        outcome = search(core.outcomes + (<Span*>outcome).first, (<Span*>outcome).count, luck)
    return Move(q, action, outcome, 0)


cdef inline void learn(Core* core, int i, Move* move, int64_t step, int width) noexcept nogil:
    """Works out the pair's new value, and goes to the next state."""
    cdef Lane* lane = &core.lane[i]
    cdef uint64_t after = move.outcome.after
    cdef double reward = move.outcome.reward, old = move.q[move.action]
    cdef double future = (<double*>(lane.rows + after))[core.actions if width == WIDE else width]
    move.value = old + core.alpha * (reward + lane.gamma * future - old)
    lane.reward += reward
    lane.at = after
    if unlikely(after == 0):
        end_episode(core, i, step, width)


cdef inline void rank(Core* core, int i, Move* move, int64_t step, int width, bint avx2) noexcept nogil:
    """Stores the new value, and finds the row's greedy actions again."""
    cdef int64_t actions = core.actions if width == WIDE else width
    cdef Summary* summary = <Summary*>(move.q + actions)
    cdef bint was_greedy = move.q[move.action] == summary.best
    cdef uint32_t greedy
    if avx2 and width != WIDE:
        greedy = store_avx2(move.q, width, move.action, move.value, &summary.best)
    else:
        greedy = store(move.q, actions, move.action, move.value, &summary.best, width == WIDE)
    cdef int64_t changed = greedy != summary.choices[0]
    if width == WIDE:
        changed |= was_greedy != (move.value == summary.best)
    summary.choices[0] = greedy
    # A branch here would be mispredicted at every other step of early training.
    core.lane[i].last_change = max(core.lane[i].last_change, step & -changed)


cdef inline void take_step(Core* core, int lanes, int width, int moves, bint avx2) noexcept nogil:
    """Three short passes, rather than one long chain a lane, keep the processor's queues moving."""
    cdef Move[LANES] made
    cdef uint64_t t = <uint64_t>core.step % BLOCK
    cdef int64_t step = core.step + 1
    cdef int i
    for i in range(lanes):
        made[i] = act(core, i, t, width, moves)
    for i in range(lanes):
        learn(core, i, &made[i], step, width)
    for i in range(lanes):
        rank(core, i, &made[i], step, width, avx2)
    core.step = step


cdef inline void run(Core* core, int width, int moves, bint avx2) noexcept nogil:
    while core.step < core.last_step:
        if unlikely(core.step % BLOCK == 0):
            begin_block(core, width, moves)
        if core.lanes == LANES:  # a constant count unrolls
            take_step(core, LANES, width, moves, avx2)
        else:
            take_step(core, core.lanes, width, moves, avx2)
        if unlikely(core.step == core.next_time_out):
            time_out(core, width)


cdef inline void run_for_moves(Core* core, int width, bint avx2) noexcept nogil:
    if core.moves == ONE_OUTCOME:
        run(core, width, ONE_OUTCOME, avx2)
    elif core.moves == FOUR_OUTCOMES:
        run(core, width, FOUR_OUTCOMES, avx2)
    else:
        run(core, width, ANY_OUTCOMES, avx2)


cdef inline void run_for_width(Core* core, bint avx2) noexcept nogil:
    if core.width == 2:
        run_for_moves(core, 2, avx2)
    elif core.width == 4:
        run_for_moves(core, 4, avx2)
    elif core.width == 6:
        run_for_moves(core, 6, avx2)
    else:
        run_for_moves(core, WIDE, avx2)


cdef void advance_avx2 "advance_avx2"(void* core) noexcept nogil:
    run_for_width(<Core*>core, True)


cdef void advance_portable "advance_portable"(void* core) noexcept nogil:
    run_for_width(<Core*>core, False)


cdef uint64_t splitmix(uint64_t* counter) noexcept:
    counter[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = counter[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef void seed_stream(Streams* s, int i, uint64_t* counter) noexcept:
    s.a[i] = splitmix(counter)
    s.b[i] = splitmix(counter)
    s.c[i] = splitmix(counter)
    s.d[i] = splitmix(counter)


cdef const void* address(array) except NULL:
    cdef const uint8_t[::1] raw = array.reshape(-1).view("uint8")
    return &raw[0]


cdef class Lanes:
    """Runs in lockstep, one for each seed. Each learns in place in its line of `rows`."""

    cdef Core core
    cdef bint avx2
    cdef object packed, rows

    def __init__(
        self, packed, uint8_t[:, :] rows, seeds, *, bint random_ties, bint exploring_starts, bint avx2
    ):
        cdef Core* core = &self.core
        cdef uint64_t counter
        cdef int i
        if not 0 < len(seeds) == rows.shape[0] <= LANES:
            raise ValueError(f"give from 1 to {LANES} seeds, and rows for each")
        self.packed, self.rows, self.avx2 = packed, rows, avx2 and has_avx2()
        core.slots = <const char*>address(packed.slots)
        core.outcomes = <const Outcome*>address(packed.outcomes)
        core.starts = <const Outcome*>address(packed.starts)
        core.lanes, core.start_count = len(seeds), len(packed.starts)
        core.actions, core.width, core.moves = packed.actions, packed.width, packed.moves
        core.time_limit = core.next_time_out = packed.time_limit
        core.tie_mask = 0xFFFFFFFFULL if random_ties else 0
        core.exploring_starts = exploring_starts
        for i, counter in enumerate(seeds):
            seed_stream(&core.acting, i, &counter)
            seed_stream(&core.moving, i, &counter)
            seed_stream(&core.starting, i, &counter)
            core.lane[i].rows = <char*>&rows[i, 0]
            begin_episode(core, i, 0, core.width)

    def advance(self, int64_t last_step, const double[:, ::1] settings, int64_t first_block):
        """Goes on to `last_step`, or until a lane has finished the episodes set by `stop_at`.

        Line k of `settings` is for block `first_block` + k, and the last line for all later ones.
        """
        self.core.settings, self.core.blocks = &settings[0, 0], settings.shape[0]
        self.core.first_block, self.core.last_step = first_block, last_step
        with nogil:
            if self.avx2:
                advance_avx2(&self.core)
            else:
                advance_portable(&self.core)

    def stop_at(self, int lane, int64_t episodes):
        self.core.lane[lane].stop_at = episodes

    @property
    def step(self):
        return self.core.step

    def episodes(self, int lane):
        return self.core.lane[lane].episodes

    def reward(self, int lane):
        return self.core.lane[lane].reward

    def last_change(self, int lane):
        return self.core.lane[lane].last_change
