# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Python's handle on the Q-learning loop, whose meaning is `sim.reference`.

Up to LANES runs take their steps in turn, so the processor works on one while another waits.
Random numbers are made for four lanes at once, BLOCK steps at a time. A single run has nobody to
work for while it waits, so it draws its numbers then, one step at a time.
`width`, `moves` and `avx2` are constants in every compiled copy of the loop.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "_tabular.h" nogil:
    ctypedef uint64_t Words
    Words* four(uint64_t first)
    uint64_t xoshiro(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
    Words xoshiro4 "xoshiro"(Words a, Words b, Words c, Words d)
    bint has_avx2()
    unsigned greedy_avx2(const double* q, int width, double* best)
    unsigned replace_avx2(double* q, int width, uint64_t action, double value, double* best)
    int lowest_bit "__builtin_ctzll"(uint64_t bits)
    uint32_t list_greedy_avx2(
        const double* q, int64_t count, double* best, double* rival, uint32_t* greedy
    )
    double if_equal(double x, double y, double yes, double no)
    int64_t if_same(uint32_t x, uint32_t y, int64_t yes, int64_t no)
    bint likely(bint condition)
    bint unlikely(bint condition)
    void (*AVX2_LOOPS[5])(void* core)  # by half the width
    void (*PORTABLE_LOOPS[5])(void* core)

# One translation unit, so that the compiler can inline across all four.
include "_tabular_layout.pxi"
include "_tabular_draws.pxi"
include "_tabular_rows.pxi"
include "_tabular_loop.pxi"


cdef const void* address(array) except NULL:
    """Of a contiguous array. Not through a typed memoryview, which is slow to compile."""
    return <const void*><size_t>array.ctypes.data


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
        if packed.width == WIDE and len(seeds) > 1:
            raise ValueError("wide rows take one seed at a time")
        self.packed, self.rows, self.avx2 = packed, rows, avx2 and has_avx2()
        core.slots = <const char*>address(packed.slots)
        core.spans = <const char*>address(packed.spans)
        core.rewards = <const double*>address(packed.rewards)
        core.most_outcomes = packed.rewards.shape[1]
        core.outcomes = <const Outcome*>address(packed.outcomes)
        core.starts = <const Outcome*>address(packed.starts)
        core.offered = <const uint32_t*>address(packed.offered)
        core.lanes, core.start_count = len(seeds), len(packed.starts)
        core.actions, core.width, core.moves = rows["q"].shape[2], packed.width, packed.moves
        core.every = packed.actions
        core.time_limit = core.next_time_out = packed.time_limit
        core.first_ties, core.exploring_starts = not random_ties, exploring_starts
        core.unusual = core.first_ties or exploring_starts
        core.plain = not (curves or core.unusual)
        core.tables, core.table_bytes = len(packed.slots), packed.slots[0].nbytes
        core.cuts = packed.cuts
        for t in range(BLOCK):
            for i in range(LANES):
                core.ticks[t].draw[i] = <uint64_t>core.slots
        core.rows, core.row_bytes = <char*>address(rows), rows.itemsize
        for i, counter in enumerate(seeds):
            seed_stream(&core.acting, i, &counter)
            seed_stream(&core.moving, i, &counter)
            seed_stream(&core.starting, i, &counter)
            draw_start(core, i)
            begin_episode(core, i, 0)

    def advance(self, int64_t last_step, settings, int64_t first_block):
        """Goes on to `last_step`, or until a lane has finished the episodes set by `stop_at`.

        Line k of `settings` is for block `first_block` + k, and the last line for all later ones.
        """
        if settings.dtype != "float64" or settings.shape[1:] != (2 + LANES,):
            raise ValueError(f"give {2 + LANES} floats for each block")
        self.core.settings, self.core.blocks = <const double*>address(settings), len(settings)
        self.core.first_block, self.core.last_step = first_block, last_step
        with nogil:
            if self.avx2:
                AVX2_LOOPS[self.core.width // 2](&self.core)
            else:
                PORTABLE_LOOPS[self.core.width // 2](&self.core)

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
