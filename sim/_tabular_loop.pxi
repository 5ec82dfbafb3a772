# Episodes, the update, and a compiled copy of the loop for each shape and processor.

cdef inline void begin_block(Core* core, int width, int moves) noexcept nogil:
    cdef int64_t block = min(core.step // BLOCK - core.first_block, core.blocks - 1)
    cdef const double* settings = core.settings + block * (2 + LANES)
    cdef int i
    core.explore_below = <uint64_t>settings[1]
    for i in range(0, 0 if width == WIDE or core.lanes == 1 else core.lanes, 4):
        draw_choices(core, i, core.explore_below, width)
        if moves != SHARED_CHANCES or core.tables > 1:
            draw_outcomes(core, i)
            if moves == SHARED_CHANCES:
                choose_tables(core, i)
    core.alpha = settings[0]
    for i in range(core.lanes):
        core.lane[i].gamma = settings[2 + i]


cdef void draw_start "draw_start"(void* pointer, int i) noexcept nogil:
    """Draws one episode ahead, so that no step has to wait for it."""
    cdef Core* core = <Core*>pointer
    cdef uint64_t word = next_word(&core.starting, i)
    if core.exploring_starts:
        core.lane[i].next_start = core.starts[pick(word, core.start_count)].after
    else:
        core.lane[i].next_start = search(core.starts, core.start_count, word >> 32).after


cdef inline void begin_episode(Core* core, int i, int64_t step) noexcept nogil:
    core.lane[i].episode_start, core.lane[i].at = step, core.lane[i].next_start
    if core.start_count > 1:
        draw_start(core, i)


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


cdef inline Move move(Core* core, Shape* shape, uint64_t slot, uint64_t draw) noexcept nogil:
    """The outcome of the pair at `slot`."""
    cdef const Fork* fork = <const Fork*>(shape.slots + slot)
    cdef const Outcome* outcome
    cdef uint64_t margins, shift
    if shape.moves == SHARED_CHANCES:
        outcome = <const Outcome*>(draw + slot)
    elif shape.moves == FOUR_OUTCOMES:
        # Four subtractions in one. An outcome keeps its leading one unless the draw is past it.
        margins = fork.tops - (draw >> 17) * 0x0001000100010001ULL
        shift = lowest_bit(margins & 0x8000800080008000ULL) & 48
        if likely((margins >> shift) & 0x7FFF != 0):
            return Move(
                after=((fork.afters >> shift) & 0xFFFF) * shape.row_bytes,
                reward=core.rewards[slot // sizeof(Fork) * core.most_outcomes + shift // 16],
            )
        outcome = <const Outcome*>search_aside(core, slot, draw)  # too close for 15 bits to tell
    else:
        outcome = search_pair(core, slot, draw)
    return Move(after=outcome.after, reward=outcome.reward)


cdef inline Change update(Core* core, Shape* shape, Tick* tick, int i, Lane* lane) noexcept nogil:
    """One step of lane i, but for changing its row. `lane` may be a copy, in registers."""
    cdef uint64_t at = lane.at, exploring = tick.exploring[i], place = tick.place[i], first
    if not shape.plain and unlikely(core.unusual):
        exploring |= core.exploring_starts & (lane.episode_start == core.step - 1)
        if core.first_ties:
            first = <uint64_t>NTH_ACTION if by_sixtieths(shape.width) else 0
            place = either(exploring, place, first)
    cdef double* q = row(shape, i, at)
    cdef uint64_t action = choose(shape, q, exploring, place)
    visits_of(shape, q)[action] += 1

    cdef Move moved = move(core, shape, at + action * sizeof(Outcome), tick.draw[i])
    cdef uint64_t after = moved.after
    cdef double reward = moved.reward, future = row(shape, i, after)[shape.actions]
    cdef double old = q[action], new = old + shape.alpha * (reward + lane.gamma * future - old)
    if not shape.plain:
        lane.reward += reward
    lane.at = after
    if unlikely(after == 0):
        end_episode(core, i, core.step)
        lane.at, lane.episode_start = core.lane[i].at, core.step
    return Change(q=q, action=action, old=old, new=new, was_greedy=False)


cdef inline void run_one(Core* core, Shape* shape, int64_t until) noexcept nogil:
    """A single run waits on each step's last load, so its state stays out of memory."""
    cdef Tick tick
    cdef Lane lane = core.lane[0]
    cdef int64_t step = core.step
    cdef Change change
    cdef bint settled = step - lane.last_change >= BLOCK
    while step < until and step < core.last_step:
        draw_step(core, shape, &tick, step)
        step += 1
        core.step = step
        change = update(core, shape, &tick, 0, &lane)
        if shape.width != WIDE:
            greedy = replace(shape, &change)
            # Skipping the store spares later steps the wait for it, while the guess is a safe one.
            if not (settled and likely(greedy == summary_of(shape, change.q).choices[0])):
                keep_greedy(shape, &lane, change.q, greedy, step)
        elif not likely(keep_ranking(shape, &change)):
            lane.last_change = either(scan(shape, &change), step, lane.last_change)
    core.lane[0].at, core.lane[0].reward = lane.at, lane.reward
    core.lane[0].last_change = lane.last_change


cdef inline void take_turn(
    Core* core, Shape* shape, Tick* tick, int i, double** unranked
) noexcept nogil:
    """Updates lane i, and ranks the row of the lane that was updated half a round before."""
    unranked[i] = store(update(core, shape, tick, i, &core.lane[i]))
    q = unranked[i ^ 4]
    keep_greedy(shape, &core.lane[i ^ 4], q, rank(shape, q), core.step - (i < 4))


cdef inline void run_full(Core* core, Shape* shape, int64_t until) noexcept nogil:
    """Written out, so that each lane's addresses are constants. A lane is ranked half a round
    after its update and half a round before its next, so that neither has to wait."""
    cdef double* unranked[LANES]
    cdef int i
    for i in range(4, LANES):
        unranked[i] = row(shape, i, core.lane[i].at)
    while core.step < until and core.step < core.last_step:
        tick = &core.ticks[<uint64_t>core.step % BLOCK]
        core.step += 1
        take_turn(core, shape, tick, 0, unranked)
        take_turn(core, shape, tick, 1, unranked)
        take_turn(core, shape, tick, 2, unranked)
        take_turn(core, shape, tick, 3, unranked)
        take_turn(core, shape, tick, 4, unranked)
        take_turn(core, shape, tick, 5, unranked)
        take_turn(core, shape, tick, 6, unranked)
        take_turn(core, shape, tick, 7, unranked)
    for i in range(4, LANES):
        keep_greedy(shape, &core.lane[i], unranked[i], rank(shape, unranked[i]), core.step)


cdef inline void run_any(Core* core, Shape* shape, int64_t until) noexcept nogil:
    cdef int i
    while core.step < until and core.step < core.last_step:
        tick = &core.ticks[<uint64_t>core.step % BLOCK]
        core.step += 1
        for i in range(shape.lanes):
            change = update(core, shape, tick, i, &core.lane[i])
            keep_greedy(shape, &core.lane[i], change.q, replace(shape, &change), core.step)


cdef inline void run(Core* core, int width, int moves, bint avx2) noexcept nogil:
    cdef Shape shape = Shape(
        rows=core.rows, slots=core.slots, offered=core.offered,
        alpha=0, lanes=0, plain=False, single=False, every=core.every,
        width=width, moves=moves, avx2=avx2,
        actions=core.actions if width == WIDE else width,
        row_bytes=core.row_bytes if width == WIDE else 64 if width <= 4 else 16 * width,
    )
    while core.step < core.last_step:
        if core.step % BLOCK == 0:
            begin_block(core, width, moves)
        until = min(core.step - core.step % BLOCK + BLOCK, core.next_time_out)
        shape.alpha = core.alpha
        shape.plain, shape.single = False, False
        if width == WIDE or core.lanes == 1:
            shape.lanes, shape.single = 1, True
            run_one(core, &shape, until)
        elif core.lanes < LANES or moves == ANY_OUTCOMES:
            shape.lanes = core.lanes
            run_any(core, &shape, until)
        elif not (core.plain and avx2):  # a copy costs time to compile
            shape.lanes = LANES
            run_full(core, &shape, until)
        else:
            shape.lanes, shape.plain = LANES, True
            run_full(core, &shape, until)
        if unlikely(core.step == core.next_time_out):
            time_out(core)


cdef inline void run_for_moves "run_for_moves"(void* pointer, int width, bint avx2) noexcept nogil:
    cdef Core* core = <Core*>pointer
    if core.moves == SHARED_CHANCES:
        run(core, width, SHARED_CHANCES, avx2)
    elif core.moves == FOUR_OUTCOMES:
        run(core, width, FOUR_OUTCOMES, avx2)
    else:
        run(core, width, ANY_OUTCOMES, avx2)
