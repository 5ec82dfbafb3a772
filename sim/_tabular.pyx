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
    unsigned greedy_avx2(const double* q, int width, double* best)
    bint unlikely(bint condition)

cpdef enum:
    LANES = 8
    BLOCK = 64  # steps for which schedules are held
    WIDE = 0  # the `width` of a row with more than six actions
    SHARED_CHANCES = 0  # one partition of the draws serves every pair, as when there is no chance
    FOUR_OUTCOMES = 1
    ANY_OUTCOMES = 2

# Every count of actions up to six divides 60, so a number below 60 chooses evenly from any set.
cdef enum:
    PLACES = 60

cdef uint8_t[PLACES][64] NTH_ACTION
for mask in range(1, 64):
    members = [action for action in range(6) if mask >> action & 1]
    for place in range(PLACES):
        NTH_ACTION[place][mask] = members[place * len(members) // PLACES]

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

cdef struct Streams:
    uint64_t[LANES] a, b, c, d

cdef struct Lane:
    uint32_t at, next_start
    double gamma, reward
    int64_t episode_start, episodes, stop_at, last_change
    uint32_t chosen, was_greedy  # kept only if WIDE

cdef struct Tick:  # one step's random numbers
    uint64_t[LANES] exploring
    uint64_t[LANES] luck  # 32 random bits, or the address of a plane under SHARED_CHANCES
    uint64_t[LANES] place  # the address of a line of NTH_ACTION, or 32 random bits if WIDE
    uint32_t[LANES] changed  # non-zero where the step changed the greedy actions

cdef struct Core:
    Tick[BLOCK + 1] ticks
    uint64_t[BLOCK][LANES] even_place  # `place` before ties were given to the first action
    Streams acting, moving, starting
    Lane[LANES] lane
    char* rows
    const char* slots
    const Outcome* outcomes
    const Outcome* starts
    const uint32_t* start_guide
    const double* settings  # for each block: α, ε·2³², and each lane's γ
    int64_t lanes, actions, row_bytes, width, moves, start_count, guide_size, time_limit
    int64_t step, last_step, next_time_out, first_block, blocks
    uint64_t planes, plane_bytes
    uint64_t[3] cuts
    double alpha
    bint first_ties, exploring_starts, curves

cdef struct Shape:  # a local copy, which the compiler turns into constants and registers
    char* rows
    const char* slots
    double alpha
    int64_t lanes, actions, row_bytes, width, moves
    bint avx2, curves


cdef inline uint64_t pick(uint64_t word, uint64_t count) noexcept nogil:
    """A uniform place below `count`, from the low half of the word."""
    return (<uint64_t><uint32_t>word * count) >> 32


cdef inline const Outcome* search(
    const Outcome* first, int64_t count, uint32_t luck
) noexcept nogil:
    cdef int64_t half
    while count > 1:
        half = count >> 1
        first += half * (luck > first[half - 1].upto)
        count -= half
    return first


cdef inline void draw_choices(Core* core, int i, uint64_t explore_below, int width) noexcept nogil:
    """A block of decisions for the four lanes from i."""
    cdef Streams* s = &core.acting
    cdef Words a = four(s.a[i])[0], b = four(s.b[i])[0], c = four(s.c[i])[0], d = four(s.d[i])[0]
    cdef uint64_t first = 0 if width == WIDE else <uint64_t>&NTH_ACTION[0][0]
    cdef Words word, low
    cdef int t
    for t in range(BLOCK):
        word = xoshiro4(a, b, c, d)
        low = word & 0xFFFFFFFFULL
        four(core.ticks[t].exploring[i])[0] = ((word >> 32) - explore_below) >> 63
        if width != WIDE:
            low = first + ((low * <uint64_t>PLACES) >> 32 << 6)
        four(core.ticks[t].place[i])[0] = low
    four(s.a[i])[0], four(s.b[i])[0], four(s.c[i])[0], four(s.d[i])[0] = a, b, c, d
    if core.first_ties:
        for t in range(BLOCK):
            word = four(core.even_place[t][i])[0] = four(core.ticks[t].place[i])[0]
            low = (word - first) & (0 - four(core.ticks[t].exploring[i])[0])
            four(core.ticks[t].place[i])[0] = first + low


cdef inline void draw_luck(Core* core, int i) noexcept nogil:
    cdef Streams* s = &core.moving
    cdef Words a = four(s.a[i])[0], b = four(s.b[i])[0], c = four(s.c[i])[0], d = four(s.d[i])[0]
    cdef Words word
    cdef int t
    for t in range(0, BLOCK, 2):
        word = xoshiro4(a, b, c, d)
        four(core.ticks[t].luck[i])[0] = word >> 32
        four(core.ticks[t + 1].luck[i])[0] = word & 0xFFFFFFFFULL
    four(s.a[i])[0], four(s.b[i])[0], four(s.c[i])[0], four(s.d[i])[0] = a, b, c, d


cdef inline void choose_planes(Core* core, int i) noexcept nogil:
    """Turns each draw into the address of the plane of slots that holds its outcomes."""
    cdef uint64_t first = <uint64_t>core.slots, size = core.plane_bytes
    cdef uint64_t cut0 = core.cuts[0], cut1 = core.cuts[1], cut2 = core.cuts[2]
    cdef Words luck
    cdef int t
    for t in range(BLOCK):
        luck = four(core.ticks[t].luck[i])[0]
        # The high half of a difference is all ones where the draw is past the cut.
        four(core.ticks[t].luck[i])[0] = (
            first
            + ((cut0 - luck) >> 32 & size)
            + ((cut1 - luck) >> 32 & size)
            + ((cut2 - luck) >> 32 & size)
        )


cdef inline void force_exploring(Core* core, int64_t t, int i) noexcept nogil:
    core.ticks[t].exploring[i] = 1
    if core.first_ties:
        core.ticks[t].place[i] = core.even_place[t][i]


cdef inline void note_changes(Core* core) noexcept nogil:
    """Reads `changed` for the steps taken so far in the latest block."""
    cdef int64_t taken = (core.step - 1) % BLOCK + 1, t
    cdef uint32_t[LANES] somewhere = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef int i
    for t in range(taken):
        for i in range(LANES):
            somewhere[i] |= core.ticks[t].changed[i]
    for i in range(LANES):
        if somewhere[i]:
            t = taken
            while not core.ticks[t - 1].changed[i]:
                t -= 1
            core.lane[i].last_change = core.step - taken + t


cdef inline void begin_block(Core* core, int width, int moves) noexcept nogil:
    cdef int64_t block = min(core.step // BLOCK - core.first_block, core.blocks - 1)
    cdef const double* settings = core.settings + block * (2 + LANES)
    cdef int i
    for i in range(0, core.lanes, 4):
        draw_choices(core, i, <uint64_t>settings[1], width)
        if moves != SHARED_CHANCES or core.planes > 1:
            draw_luck(core, i)
            if moves == SHARED_CHANCES:
                choose_planes(core, i)
    core.alpha = settings[0]
    for i in range(core.lanes):
        core.lane[i].gamma = settings[2 + i]
        if core.exploring_starts and core.lane[i].episode_start == core.step:
            force_exploring(core, 0, i)


cdef void draw_start "draw_start"(void* pointer, int i, int64_t step) noexcept nogil:
    """Draws one episode ahead, so that no step has to wait for it."""
    cdef Core* core = <Core*>pointer
    cdef Streams* s = &core.starting
    cdef uint64_t word = xoshiro(s.a[i], s.b[i], s.c[i], s.d[i])
    cdef const Outcome* start = core.starts
    if core.exploring_starts:
        start += pick(word, core.start_count)
        force_exploring(core, step % BLOCK, i)
    else:
        start += core.start_guide[(word >> 32) * <uint64_t>core.guide_size >> 32]
        while unlikely(word >> 32 > start.upto):
            start += 1
    core.lane[i].next_start = start.after


cdef inline void begin_episode(Core* core, int i, int64_t step) noexcept nogil:
    core.lane[i].episode_start, core.lane[i].at = step, core.lane[i].next_start
    if core.start_count > 1 or core.exploring_starts:
        draw_start(core, i, step)


cdef inline void end_episode(Core* core, int i, int64_t step) noexcept nogil:
    core.lane[i].episodes += 1
    if unlikely(core.lane[i].episodes == core.lane[i].stop_at):
        core.last_step = step
    begin_episode(core, i, step)


cdef inline void time_out(Core* core) noexcept nogil:
    cdef int64_t oldest = core.step
    cdef int i
    for i in range(core.lanes):
        if core.step - core.lane[i].episode_start == core.time_limit:
            end_episode(core, i, core.step)
        oldest = min(oldest, core.lane[i].episode_start)
    core.next_time_out = oldest + core.time_limit


cdef inline uint64_t choose_wide(const double* q, double least, uint64_t place) noexcept nogil:
    """The action at this place among those worth at least `least`."""
    cdef uint64_t action = 0, seen = q[0] >= least
    while seen <= place:
        action += 1
        seen += q[action] >= least
    return action


cdef inline double* row(Shape* shape, int i, uint64_t at) noexcept nogil:
    return <double*>(shape.rows + at * shape.lanes + i * shape.row_bytes)


cdef inline double* update(Core* core, Shape* shape, Tick* tick, int i) noexcept nogil:
    """One step of one lane. Returns the row whose value it changed."""
    cdef Lane* lane = &core.lane[i]
    cdef uint64_t at = lane.at, action
    cdef double* q = row(shape, i, at)
    cdef Summary* summary = <Summary*>(q + shape.actions)
    cdef uint32_t choices = summary.choices[tick.exploring[i]]
    if shape.width == WIDE:
        least = -DBL_MAX if tick.exploring[i] else summary.best
        action = choose_wide(q, least, pick(tick.place[i], choices))
        lane.chosen, lane.was_greedy = action, q[action] == summary.best
    else:
        action = (<const uint8_t*>tick.place[i])[choices]
    (<uint32_t*>(summary + 1))[action] += 1

    cdef uint64_t slot = at + action * sizeof(Outcome)
    cdef const Outcome* outcome = <const Outcome*>(shape.slots + slot)
    cdef uint32_t luck = tick.luck[i]
    if shape.moves == SHARED_CHANCES:
        outcome = <const Outcome*>(tick.luck[i] + slot)
    elif shape.moves == FOUR_OUTCOMES:
        outcome = <const Outcome*>(shape.slots + 4 * slot)
        slot = <uint64_t>(luck > outcome[0].upto) + (luck > outcome[1].upto)
        outcome += slot + (luck > outcome[2].upto)
    else:
        outcome = search(core.outcomes + (<Span*>outcome).first, (<Span*>outcome).count, luck)

    cdef uint64_t after = outcome.after
    cdef double reward = outcome.reward, future = row(shape, i, after)[shape.actions]
    q[action] += shape.alpha * (reward + lane.gamma * future - q[action])
    if shape.curves:
        lane.reward += reward
    lane.at = after
    if unlikely(after == 0):
        end_episode(core, i, core.step)
    return q


cdef inline uint32_t greedy_portable(const double* q, Shape* shape, double* best) noexcept nogil:
    cdef uint32_t greedy = 0
    cdef double top = q[0]
    cdef int64_t a
    for a in range(1, shape.actions):
        top = q[a] if q[a] > top else top
    for a in range(shape.actions):
        greedy += <uint32_t>(q[a] >= top) << (0 if shape.width == WIDE else a)
    best[0] = top
    return greedy


cdef inline void rank(Core* core, Shape* shape, Tick* tick, int i, double* q) noexcept nogil:
    """Finds a changed row's best value and greedy actions again."""
    cdef Lane* lane = &core.lane[i]
    cdef Summary* summary = <Summary*>(q + shape.actions)
    cdef uint32_t greedy
    if shape.avx2:
        greedy = greedy_avx2(q, shape.width, &summary.best)
    else:
        greedy = greedy_portable(q, shape, &summary.best)
    cdef uint32_t changed = greedy ^ summary.choices[0]
    if shape.width == WIDE:
        changed |= lane.was_greedy != (q[lane.chosen] == summary.best)
    summary.choices[0] = greedy
    # Noted and read later: a branch here would be mispredicted all through early training.
    tick.changed[i] = changed


cdef inline void run_eight(Core* core, Shape* shape, int64_t until) noexcept nogil:
    """Written out, so that each lane's addresses are constants. A lane is ranked half a round
    after its update and half a round before its next, so that neither has to wait."""
    cdef Tick* tick = &core.ticks[<uint64_t>core.step % BLOCK]
    cdef Tick* before = &core.ticks[BLOCK]  # a spare: nothing waits to be ranked yet
    q4, q5 = row(shape, 4, core.lane[4].at), row(shape, 5, core.lane[5].at)
    q6, q7 = row(shape, 6, core.lane[6].at), row(shape, 7, core.lane[7].at)
    while core.step < until and core.step < core.last_step:
        core.step += 1
        q0 = update(core, shape, tick, 0)
        rank(core, shape, before, 4, q4)
        q1 = update(core, shape, tick, 1)
        rank(core, shape, before, 5, q5)
        q2 = update(core, shape, tick, 2)
        rank(core, shape, before, 6, q6)
        q3 = update(core, shape, tick, 3)
        rank(core, shape, before, 7, q7)
        q4 = update(core, shape, tick, 4)
        rank(core, shape, tick, 0, q0)
        q5 = update(core, shape, tick, 5)
        rank(core, shape, tick, 1, q1)
        q6 = update(core, shape, tick, 6)
        rank(core, shape, tick, 2, q2)
        q7 = update(core, shape, tick, 7)
        rank(core, shape, tick, 3, q3)
        before, tick = tick, tick + 1
    rank(core, shape, before, 4, q4)
    rank(core, shape, before, 5, q5)
    rank(core, shape, before, 6, q6)
    rank(core, shape, before, 7, q7)


cdef inline void run_any(Core* core, Shape* shape, int64_t until) noexcept nogil:
    cdef double* changed[LANES]
    cdef int i
    while core.step < until and core.step < core.last_step:
        tick = &core.ticks[<uint64_t>core.step % BLOCK]
        core.step += 1
        for i in range(shape.lanes):
            changed[i] = update(core, shape, tick, i)
        for i in range(shape.lanes):
            rank(core, shape, tick, i, changed[i])


cdef inline void run(Core* core, int width, int moves, bint avx2) noexcept nogil:
    cdef Shape shape = Shape(
        rows=core.rows, slots=core.slots, alpha=0, lanes=0, curves=True,
        width=width, moves=moves, avx2=avx2,
        actions=core.actions if width == WIDE else width,
        row_bytes=core.row_bytes if width == WIDE else 96 if width == 6 else 64,
    )
    while core.step < core.last_step:
        if core.step % BLOCK == 0:
            note_changes(core)
            begin_block(core, width, moves)
        until = min(core.step - core.step % BLOCK + BLOCK, core.next_time_out)
        shape.alpha = core.alpha
        if width == WIDE or core.lanes < LANES:
            # So soon after the store of one value, a vector load of its row would stall.
            shape.lanes, shape.curves, shape.avx2 = core.lanes, True, False
            run_any(core, &shape, until)
        elif core.curves:
            shape.lanes, shape.curves, shape.avx2 = LANES, True, avx2
            run_eight(core, &shape, until)
        else:
            shape.lanes, shape.curves, shape.avx2 = LANES, False, avx2
            run_eight(core, &shape, until)
        if unlikely(core.step == core.next_time_out):
            time_out(core)
    note_changes(core)


cdef inline void run_for_moves(Core* core, int width, bint avx2) noexcept nogil:
    if core.moves == SHARED_CHANCES:
        run(core, width, SHARED_CHANCES, avx2)
    elif core.moves == FOUR_OUTCOMES:
        run(core, width, FOUR_OUTCOMES, avx2)
    else:
        run(core, width, ANY_OUTCOMES, avx2)


cdef void run_two_avx2 "run_two_avx2"(void* core) noexcept nogil:
    run_for_moves(<Core*>core, 2, True)


cdef void run_four_avx2 "run_four_avx2"(void* core) noexcept nogil:
    run_for_moves(<Core*>core, 4, True)


cdef void run_six_avx2 "run_six_avx2"(void* core) noexcept nogil:
    run_for_moves(<Core*>core, 6, True)


cdef void run_wide_avx2 "run_wide_avx2"(void* core) noexcept nogil:
    run_for_moves(<Core*>core, WIDE, True)


cdef void run_portable "run_portable"(void* pointer) noexcept nogil:
    cdef Core* core = <Core*>pointer
    if core.width == 2:
        run_for_moves(core, 2, False)
    elif core.width == 4:
        run_for_moves(core, 4, False)
    elif core.width == 6:
        run_for_moves(core, 6, False)
    else:
        run_for_moves(core, WIDE, False)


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
    """Runs in lockstep, one for each seed. Each learns in place in its column of `rows`."""

    cdef Core core
    cdef bint avx2
    cdef object packed, rows

    def __init__(
        self, packed, rows, seeds, *, bint random_ties, bint exploring_starts, bint curves,
        bint avx2
    ):
        cdef Core* core = &self.core
        cdef uint64_t counter
        cdef int i
        if not 0 < len(seeds) == rows.shape[1] <= LANES:
            raise ValueError(f"give from 1 to {LANES} seeds, and rows for each")
        self.packed, self.rows, self.avx2 = packed, rows, avx2 and has_avx2()
        core.slots = <const char*>address(packed.slots)
        core.outcomes = <const Outcome*>address(packed.outcomes)
        core.starts = <const Outcome*>address(packed.starts)
        core.lanes, core.start_count = len(seeds), len(packed.starts)
        core.actions, core.width, core.moves = packed.actions, packed.width, packed.moves
        core.time_limit = core.next_time_out = packed.time_limit
        core.first_ties, core.exploring_starts = not random_ties, exploring_starts
        core.curves = curves
        core.planes, core.plane_bytes = len(packed.slots), packed.slots[0].nbytes
        core.cuts = packed.cuts
        for t in range(BLOCK):
            for i in range(LANES):
                core.ticks[t].luck[i] = <uint64_t>core.slots
        core.rows, core.row_bytes = <char*>address(rows), rows.itemsize
        core.start_guide = <const uint32_t*>address(packed.start_guide)
        core.guide_size = len(packed.start_guide)
        for i, counter in enumerate(seeds):
            seed_stream(&core.acting, i, &counter)
            seed_stream(&core.moving, i, &counter)
            seed_stream(&core.starting, i, &counter)
            draw_start(core, i, 0)
            begin_episode(core, i, 0)

    def advance(self, int64_t last_step, const double[:, ::1] settings, int64_t first_block):
        """Goes on to `last_step`, or until a lane has finished the episodes set by `stop_at`.

        Line k of `settings` is for block `first_block` + k, and the last line for all later ones.
        """
        self.core.settings, self.core.blocks = &settings[0, 0], settings.shape[0]
        self.core.first_block, self.core.last_step = first_block, last_step
        with nogil:
            if not self.avx2:
                run_portable(&self.core)
            elif self.core.width == 2:
                run_two_avx2(&self.core)
            elif self.core.width == 4:
                run_four_avx2(&self.core)
            elif self.core.width == 6:
                run_six_avx2(&self.core)
            else:
                run_wide_avx2(&self.core)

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
