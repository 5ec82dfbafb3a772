# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""The Q-learning loop. `sim.tabular` checks every input first; `sim.reference` is its meaning."""

import numpy as np

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

# The least Q that makes an action a candidate is min(best, this[exploring]): the greedy actions,
# or every available one. Unavailable actions hold -inf and so never are.
cdef double[2] CANDIDATE_CAP = [INFINITY, -DBL_MAX]


cdef struct Stream:
    uint64_t a, b, c, d


cdef inline uint64_t splitmix(uint64_t* counter) noexcept nogil:
    counter[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = counter[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef Stream new_stream(uint64_t* counter) noexcept nogil:
    cdef Stream s
    s.a = splitmix(counter)
    s.b = splitmix(counter)
    s.c = splitmix(counter)
    s.d = splitmix(counter)
    return s


cdef inline uint64_t rotate(uint64_t x, int bits) noexcept nogil:
    return (x << bits) | (x >> (64 - bits))


cdef inline uint64_t next_word(Stream* s) noexcept nogil:
    """xoshiro256++."""
    cdef uint64_t word = rotate(s.a + s.d, 23) + s.a
    cdef uint64_t shifted = s.b << 17
    s.c ^= s.a
    s.d ^= s.b
    s.b ^= s.c
    s.a ^= s.d
    s.c ^= shifted
    s.d = rotate(s.d, 45)
    return word


cdef inline int64_t pick(uint64_t word, int64_t count) noexcept nogil:
    """A uniform place below `count`, from the low half of the word."""
    return <int64_t>(((word & 0xFFFFFFFFULL) * <uint64_t>count) >> 32)


cdef inline int64_t draw(uint64_t word, const double* running, int64_t count) noexcept nogil:
    """The first place whose running probability exceeds a uniform number, or else the last."""
    cdef double uniform = <int64_t>(word >> 11) * (1.0 / 9007199254740992.0)
    cdef int64_t place = 0, half
    while count > 1:
        half = count >> 1
        place += half * (running[place + half - 1] <= uniform)
        count -= half
    return place


cdef inline double largest(const double* row, int64_t actions) noexcept nogil:
    cdef double best = row[0]
    cdef int64_t a
    for a in range(1, actions):
        best = row[a] if row[a] > best else best
    return best


cdef inline int64_t choose(
    const double* row, int64_t actions, double least, uint64_t word
) noexcept nogil:
    """A uniform choice among the actions worth at least `least`. It has no branch to mispredict."""
    cdef int64_t a, place, count = 0, seen = 0, action = 0
    for a in range(actions):
        count += row[a] >= least
    place = pick(word, count)
    for a in range(actions - 1):
        seen += row[a] >= least
        action += seen <= place
    return action


cdef padded(Py_ssize_t size, dtype):
    """Zeros that share no cache line with another thread's."""
    return np.zeros(size + 32, dtype)[16:-16]


cdef class Model:
    """A world as the loop reads it. Every end leads to one extra state, whose value is zero."""

    cdef int64_t states, actions, time_limit
    cdef bint stochastic, exploring_starts
    cdef const int64_t[::1] offsets, next_state, start_states
    cdef const double[::1] reward, start_running
    cdef double[::1] running

    def __init__(self, world, bint exploring_starts):
        cdef int64_t pair, i
        self.states, self.actions = world.states, world.actions
        self.time_limit = INT64_MAX if world.time_limit is None else world.time_limit
        self.offsets, self.reward = world.offsets, world.reward
        ends = (world.next_state < 0) | world.terminal[world.next_state]
        self.next_state = np.where(ends, world.states, world.next_state)
        self.stochastic = len(world.probability) > world.available.sum()
        self.running = world.probability.copy()
        for pair in range(self.states * self.actions):
            for i in range(self.offsets[pair] + 1, self.offsets[pair + 1]):
                self.running[i] += self.running[i - 1]
        self.exploring_starts = exploring_starts
        starts = np.flatnonzero(~world.terminal if exploring_starts else world.start)
        self.start_states = starts.astype(np.int64)
        self.start_running = world.start[starts].cumsum()


cdef class Learner:
    """One thread's working memory. `begin` starts a run, and `advance` continues it."""

    cdef Model model
    cdef double alpha, gamma
    cdef uint64_t explore_below, tie_mask
    cdef bint in_episodes
    cdef const double[::1] initial_q
    cdef double[::1] values, best
    cdef int64_t[::1] counts
    cdef Stream acting, moving, starting
    cdef int64_t state, age
    cdef readonly int64_t steps, episodes
    cdef readonly object q, visits

    def __init__(
        self, Model model, *, double alpha, uint64_t explore_below, bint random_ties,
        bint in_episodes, initial_q,
    ):
        self.model, self.alpha, self.explore_below = model, alpha, explore_below
        self.tie_mask = 0xFFFFFFFFULL if random_ties else 0
        self.in_episodes = in_episodes
        self.initial_q = initial_q.ravel()
        values = padded(model.states * model.actions, np.float64)
        counts = padded(model.states * model.actions, np.int64)
        self.values, self.q = values, values.reshape(model.states, model.actions)
        self.counts, self.visits = counts, counts.reshape(model.states, model.actions)
        self.best = padded(model.states + 1, np.float64)

    def begin(self, double gamma, uint64_t seed):
        cdef int64_t state, actions = self.model.actions
        self.gamma = gamma
        self.acting = new_stream(&seed)
        self.moving = new_stream(&seed)
        self.starting = new_stream(&seed)
        self.steps = self.episodes = self.age = 0
        self.values[:] = self.initial_q
        self.counts[:] = 0
        for state in range(self.model.states):
            self.best[state] = largest(&self.values[state * actions], actions)

    def advance(self, int64_t budget, int64_t most_updates):
        """Go on until `budget` is spent or `most_updates` more are made. Returns what is spent."""
        cdef int64_t last_step = self.steps + most_updates, last_episode = INT64_MAX
        if self.in_episodes:
            last_episode = budget
        else:
            last_step = min(last_step, budget)
        with nogil:
            # A constant number of actions lets the compiler unroll the loops over a row.
            if self.model.actions == 2:
                run(self, 2, last_step, last_episode)
            elif self.model.actions == 4:
                run(self, 4, last_step, last_episode)
            else:
                run(self, self.model.actions, last_step, last_episode)
        return self.episodes if self.in_episodes else self.steps


cdef inline void run(
    Learner learner, int64_t actions, int64_t last_step, int64_t last_episode
) noexcept nogil:
    # Locals, so that a store to Q does not make the compiler read the objects again.
    cdef const int64_t* offsets = &learner.model.offsets[0]
    cdef const int64_t* next_state = &learner.model.next_state[0]
    cdef const double* reward = &learner.model.reward[0]
    cdef const double* running = &learner.model.running[0]
    cdef const int64_t* start_states = &learner.model.start_states[0]
    cdef const double* start_running = &learner.model.start_running[0]
    cdef int64_t starts = learner.model.start_states.shape[0]
    cdef int64_t end = learner.model.states, time_limit = learner.model.time_limit
    cdef bint stochastic = learner.model.stochastic
    cdef bint exploring_starts = learner.model.exploring_starts
    cdef double* q = &learner.values[0]
    cdef double* best = &learner.best[0]
    cdef int64_t* visits = &learner.counts[0]
    cdef double alpha = learner.alpha, gamma = learner.gamma
    cdef uint64_t explore_below = learner.explore_below, tie_mask = learner.tie_mask
    cdef Stream acting = learner.acting, moving = learner.moving, starting = learner.starting
    cdef int64_t state = learner.state, age = learner.age
    cdef int64_t steps = learner.steps, episodes = learner.episodes
    cdef int64_t pair, outcome, after
    cdef uint64_t word, exploring
    cdef double least

    while steps < last_step and episodes < last_episode:
        word = next_word(&acting)
        exploring = (word >> 32) < explore_below
        if age == 0:
            if exploring_starts:
                state = start_states[pick(next_word(&starting), starts)]
                exploring = 1
            else:
                state = start_states[draw(next_word(&starting), start_running, starts)]

        least = min(best[state], CANDIDATE_CAP[exploring])
        pair = state * actions
        pair += choose(q + pair, actions, least, word & (tie_mask | (0 - exploring)))
        outcome = offsets[pair]
        if stochastic:
            outcome += draw(next_word(&moving), running + outcome, offsets[pair + 1] - outcome)
        after = next_state[outcome]

        q[pair] += alpha * (reward[outcome] + gamma * best[after] - q[pair])
        best[state] = largest(q + state * actions, actions)
        visits[pair] += 1

        state = after
        steps += 1
        age += 1
        if after == end or age == time_limit:
            episodes += 1
            age = 0

    learner.acting, learner.moving, learner.starting = acting, moving, starting
    learner.state, learner.age, learner.steps, learner.episodes = state, age, steps, episodes
