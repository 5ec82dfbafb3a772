# Random streams, and the decisions that are drawn from them a block at a time.

cdef inline uint64_t pick(uint64_t word, uint64_t count) noexcept nogil:
    """A uniform place below `count`, from the low half of the word."""
    return (<uint64_t><uint32_t>word * count) >> 32


cdef inline uint64_t next_word(Streams* s, int i) noexcept nogil:
    return xoshiro(s.a[i], s.b[i], s.c[i], s.d[i])


cdef inline const Outcome* search(
    const Outcome* first, int64_t count, uint32_t draw
) noexcept nogil:
    """The outcome that a draw gives, of the `count` from `first`."""
    cdef int64_t half
    while count > 1:
        half = count >> 1
        first += half * (draw > first[half - 1].upto)
        count -= half
    return first


cdef inline const Outcome* search_pair(Core* core, uint64_t slot, uint32_t draw) noexcept nogil:
    cdef const Span* span = <const Span*>(core.spans + slot)
    return search(core.outcomes + span.first, span.count, draw)


cdef const void* search_aside "search_aside"(
    void* core, uint64_t slot, uint32_t draw
) noexcept nogil:
    return search_pair(<Core*>core, slot, draw)


cdef inline void draw_choices(Core* core, int i, uint64_t explore_below, int width) noexcept nogil:
    """A block of decisions for the four lanes from i."""
    cdef Streams* s = &core.acting
    cdef Words a = four(s.a[i])[0], b = four(s.b[i])[0], c = four(s.c[i])[0], d = four(s.d[i])[0]
    cdef Words word, low
    cdef int t
    for t in range(BLOCK):
        word = xoshiro4(a, b, c, d)
        low = word & 0xFFFFFFFFULL
        four(core.ticks[t].exploring[i])[0] = ((word >> 32) - explore_below) >> 63
        if by_sixtieths(width):
            low = <uint64_t>NTH_ACTION + ((low * <uint64_t>PLACES) >> 32 << 6)
        four(core.ticks[t].place[i])[0] = low
    four(s.a[i])[0], four(s.b[i])[0], four(s.c[i])[0], four(s.d[i])[0] = a, b, c, d


cdef inline void draw_outcomes(Core* core, int i) noexcept nogil:
    cdef Streams* s = &core.moving
    cdef Words a = four(s.a[i])[0], b = four(s.b[i])[0], c = four(s.c[i])[0], d = four(s.d[i])[0]
    cdef Words word
    cdef int t
    for t in range(0, BLOCK, 2):
        word = xoshiro4(a, b, c, d)
        four(core.ticks[t].draw[i])[0] = word >> 32
        four(core.ticks[t + 1].draw[i])[0] = word & 0xFFFFFFFFULL
    four(s.a[i])[0], four(s.b[i])[0], four(s.c[i])[0], four(s.d[i])[0] = a, b, c, d


cdef inline void choose_tables(Core* core, int i) noexcept nogil:
    """Turns each draw into the address of the table of slots that holds its outcomes."""
    cdef uint64_t first = <uint64_t>core.slots, size = core.table_bytes
    cdef uint64_t cut0 = core.cuts[0], cut1 = core.cuts[1], cut2 = core.cuts[2]
    cdef Words draw
    cdef int t
    for t in range(BLOCK):
        draw = four(core.ticks[t].draw[i])[0]
        # The high half of a difference is all ones where the draw is past the cut.
        four(core.ticks[t].draw[i])[0] = (
            first
            + ((cut0 - draw) >> 32 & size)
            + ((cut1 - draw) >> 32 & size)
            + ((cut2 - draw) >> 32 & size)
        )


cdef inline void draw_step(Core* core, Shape* shape, Tick* tick, int64_t step) noexcept nogil:
    """What the three functions above do for a block, for one step of a single run."""
    cdef uint64_t word = next_word(&core.acting, 0), draw, table
    tick.exploring[0] = word >> 32 < core.explore_below
    tick.place[0] = <uint64_t>NTH_ACTION[pick(word, PLACES)] if by_sixtieths(shape.width) else word
    if shape.moves == SHARED_CHANCES and core.tables == 1:
        tick.draw[0] = <uint64_t>core.slots
        return
    if step & 1:
        draw = core.spare_draw
    else:
        word = next_word(&core.moving, 0)
        draw, core.spare_draw = word >> 32, <uint32_t>word
    if shape.moves == SHARED_CHANCES:
        table = <uint64_t>(draw > core.cuts[0]) + (draw > core.cuts[1]) + (draw > core.cuts[2])
        draw = <uint64_t>core.slots + table * core.table_bytes
    tick.draw[0] = draw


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
