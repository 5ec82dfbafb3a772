# A row of Q: choosing an action from it, and keeping its best value and greedy actions current.
#
# A row of up to eight actions is ranked afresh after every update, without a branch. A WIDE row
# is scanned only when an update may have changed its greedy actions, and serves single runs only.

cdef inline double* row(Shape* shape, int i, uint64_t at) noexcept nogil:
    return <double*>(shape.rows + at * shape.lanes + i * shape.row_bytes)


cdef inline Summary* summary_of(Shape* shape, double* q) noexcept nogil:
    return <Summary*>(q + shape.actions)


cdef inline Ranking* ranking_of(Shape* shape, double* q) noexcept nogil:
    return <Ranking*>(summary_of(shape, q) + 1)


cdef inline uint32_t* greedy_of(Shape* shape, double* q) noexcept nogil:
    return <uint32_t*>(ranking_of(shape, q) + 1)


cdef inline uint32_t* visits_of(Shape* shape, double* q) noexcept nogil:
    if shape.width == WIDE:
        return greedy_of(shape, q) + shape.actions
    return <uint32_t*>(summary_of(shape, q) + 1)


cdef inline uint64_t either(uint64_t condition, uint64_t yes, uint64_t no) noexcept nogil:
    """A choice without a branch, for a condition of 0 or 1."""
    return (yes & (0 - condition)) | (no & (condition - 1))


cdef inline uint64_t choose(
    Shape* shape, double* q, uint64_t exploring, uint64_t place
) noexcept nogil:
    cdef uint32_t* sets = summary_of(shape, q).choices
    cdef uint32_t choices = sets[exploring]
    if by_sixtieths(shape.width):
        return (<const uint8_t*>place)[choices]
    if shape.single:
        # Most rows offer every action and have one greedy action. Guessing so saves the wait for
        # two loads and a product.
        if shape.width == WIDE:
            if likely((sets[0] == 1) & (sets[1] == shape.every)):
                return either(exploring, pick(place, shape.every), greedy_of(shape, q)[0])
        elif likely((sets[0] & (sets[0] - 1) == 0) & (sets[1] + 1 == 1U << shape.every)):
            return either(exploring, pick(place, shape.every), lowest_bit(sets[0]))
    if shape.width != WIDE:
        return MEMBER[choices][pick(place, SIZE[choices])]
    cdef uint64_t greedy = <uint64_t>greedy_of(shape, q)
    cdef uint64_t offered = <uint64_t>(shape.offered + ranking_of(shape, q).offered)
    return (<uint32_t*>either(exploring, offered, greedy))[pick(place, choices)]


cdef inline uint32_t greedy_portable(const double* q, int width, double* best) noexcept nogil:
    cdef uint32_t greedy = 0
    cdef double top = q[0]
    cdef int a
    for a in range(1, width):
        top = q[a] if q[a] > top else top
    for a in range(width):
        greedy += <uint32_t>(q[a] >= top) << a
    best[0] = top
    return greedy


cdef inline double* store(Change change) noexcept nogil:
    change.q[change.action] = change.new
    return change.q


cdef inline uint32_t rank(Shape* shape, double* q) noexcept nogil:
    """Stores a changed row's best value, and returns its greedy actions."""
    if shape.avx2:
        return greedy_avx2(q, shape.width, &summary_of(shape, q).best)
    return greedy_portable(q, shape.width, &summary_of(shape, q).best)


cdef inline uint32_t replace(Shape* shape, Change* change) noexcept nogil:
    """`store` and `rank` at once."""
    cdef double* best = &summary_of(shape, change.q).best
    if shape.avx2:
        return replace_avx2(change.q, shape.width, change.action, change.new, best)
    return rank(shape, store(change[0]))


cdef inline void keep_greedy(
    Shape* shape, Lane* lane, double* q, uint32_t greedy, int64_t step
) noexcept nogil:
    cdef uint32_t* kept = summary_of(shape, q).choices
    # A branch here would be mispredicted all through early training.
    lane.last_change = if_same(greedy, kept[0], lane.last_change, step)
    kept[0] = greedy


cdef inline uint32_t list_greedy_portable(
    const double* q, int64_t count, double* best, double* rival, uint32_t* greedy
) noexcept nogil:
    """Finds the largest value and the next below it, lists the places of the largest, and
    returns their number. It may write one place past the list, but not past `count`."""
    cdef double top = q[0], below = -INFINITY, other
    cdef uint32_t ties = 0
    cdef int64_t a
    for a in range(1, count):
        top = q[a] if q[a] > top else top
    for a in range(count):
        other = if_equal(q[a], top, -INFINITY, q[a])
        below = other if other > below else below
        greedy[ties] = a
        ties += q[a] >= top
    best[0], rival[0] = top, below
    return ties


cdef inline bint keep_ranking(Shape* shape, Change* change) noexcept nogil:
    """Stores into a WIDE row, and moves its best value or its rival. False if it needs a scan."""
    store(change[0])
    cdef Summary* summary = summary_of(shape, change.q)
    cdef Ranking* ranking = ranking_of(shape, change.q)
    cdef double old = change.old, new = change.new, best = summary.best, rival = ranking.rival
    change.was_greedy = old >= best
    if unlikely(summary.choices[0] > 1) and change.was_greedy & (new != old):
        return False  # it broke a tie
    rival = if_equal(old, best, rival, new if new > rival else rival)
    best = if_equal(old, best, new, best)
    summary.best, ranking.rival = best, rival
    return best > rival


cdef inline bint scan(Shape* shape, Change* change) noexcept nogil:
    """`rank` for a WIDE row. Returns whether its greedy actions changed."""
    cdef double* q = change.q
    cdef Summary* summary = summary_of(shape, q)
    cdef double* rival = &ranking_of(shape, q).rival
    cdef uint32_t ties
    if shape.avx2:
        ties = list_greedy_avx2(q, shape.actions, &summary.best, rival, greedy_of(shape, q))
    else:
        ties = list_greedy_portable(q, shape.actions, &summary.best, rival, greedy_of(shape, q))
    cdef bint is_greedy = change.new >= summary.best
    cdef bint changed = (ties != summary.choices[0]) | (change.was_greedy ^ is_greedy)
    summary.choices[0] = ties
    return changed
