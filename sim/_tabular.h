/* What Cython cannot say: vectors, AVX2 intrinsics, and which functions may use them. */
#include <math.h>
#include <stdint.h>

/* Four words at once. The compiler picks the instructions; to Cython it is one integer. */
typedef uint64_t Words __attribute__((vector_size(32), aligned(8), may_alias));
#define four(first) ((Words *)&(first))
#define ROTATE(x, bits) ((x) << (bits) | (x) >> (64 - (bits)))

/* The next output of xoshiro256++, for one word or four. It advances its arguments. */
#define xoshiro(a, b, c, d) ({                                       \
    __typeof__(a) word = ROTATE(a + d, 23) + a, shifted = b << 17;   \
    c ^= a, d ^= b, b ^= c, a ^= d, c ^= shifted, d = ROTATE(d, 45); \
    word;                                                            \
})

/* `x == y ? yes : no`, for which the compiler would make a branch. */
static inline double if_equal(double x, double y, double yes, double no)
{
    typedef double Pair __attribute__((vector_size(16)));
    typedef int64_t Bits __attribute__((vector_size(16)));
    Bits equal = (Bits)((Pair){x, x} == (Pair){y, y});
    return ((Pair)(((Bits)(Pair){yes, yes} & equal) | ((Bits)(Pair){no, no} & ~equal)))[0];
}

/* The same for integers, where it is enough to say that no guess would be good. */
#define if_same(x, y, yes, no) \
    ({ int64_t a = yes, b = no; __builtin_expect_with_probability((x) == (y), 1, 0.5) ? a : b; })

#ifndef INLINED
#define INLINED __attribute__((flatten))
#endif

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2")))

static int has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2");
}

/* Writes the largest of 2, 4, 6 or 8 values to *best, and returns a bit for each place with it. */
AVX2 static inline unsigned greedy_avx2(const double *q, int width, double *best)
{
    __m128d last = _mm_load_pd(q + width - 2), top = last;
#pragma GCC unroll 3
    for (int a = 0; a < width - 2; a += 2)
        top = _mm_max_pd(top, _mm_load_pd(q + a));
    top = _mm_max_pd(top, _mm_permute_pd(top, 1));
    _mm_store_sd(best, top);

    unsigned greedy = width % 4 ? _mm_movemask_pd(_mm_cmpeq_pd(last, top)) << (width - 2) : 0;
    __m256d tops = _mm256_broadcastsd_pd(top);
#pragma GCC unroll 2
    for (int a = 0; a + 4 <= width; a += 4)
        greedy |= _mm256_movemask_pd(_mm256_cmp_pd(_mm256_load_pd(q + a), tops, _CMP_EQ_OQ)) << a;
    return greedy;
}

AVX2 static inline __m256d spread_max(__m256d x)
{
    x = _mm256_max_pd(x, _mm256_permute2f128_pd(x, x, 1));
    return _mm256_max_pd(x, _mm256_permute_pd(x, 5));
}

/* `greedy_avx2` after q[action] = value, all in registers. A vector load stalls if it comes soon
   after the store of a single value, and with few lanes the row is ranked at once. */
AVX2 static inline unsigned replace_avx2(double *q, int width, uint64_t action, double value,
                                         double *best)
{
    static const int64_t only[15] = {[7] = -1};
    const double *chosen = (const double *)only + 7 - action;
    __m128d pairs[4], top = _mm_set1_pd(-INFINITY), values = _mm_set1_pd(value), lowest = top;
    /* The others' maximum does not wait for the new value. */
#pragma GCC unroll 4
    for (int a = 0; a < width; a += 2) {
        __m128d old = _mm_load_pd(q + a), here = _mm_loadu_pd(chosen + a);
        __m128d others = _mm_blendv_pd(old, lowest, here);
        top = a ? _mm_max_pd(top, others) : others;
        _mm_store_pd(q + a, pairs[a / 2] = _mm_blendv_pd(old, values, here));
    }
    top = _mm_max_pd(_mm_max_pd(top, _mm_permute_pd(top, 1)), values);
    _mm_store_sd(best, top);

    unsigned greedy = 0;
#pragma GCC unroll 4
    for (int a = 0; a < width; a += 2)
        greedy |= _mm_movemask_pd(_mm_cmpeq_pd(pairs[a / 2], top)) << a;
    return greedy;
}

/* `list_greedy_portable`, for a multiple of four values. */
AVX2 static inline uint32_t list_greedy_avx2(const double *q, int64_t count, double *best,
                                             double *rival, uint32_t *greedy)
{
    __m256d lowest = _mm256_set1_pd(-INFINITY), next = lowest;
    __m256d top = _mm256_load_pd(q + count - 4), other = top;
    for (int64_t a = 0; a + 8 <= count; a += 8) {
        top = _mm256_max_pd(top, _mm256_load_pd(q + a));
        other = _mm256_max_pd(other, _mm256_load_pd(q + a + 4));
    }
    top = spread_max(_mm256_max_pd(top, other));

    uint32_t ties = 0;
    for (int64_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (int64_t a = (first + 64 < count ? first + 64 : count) - 4; a >= first; a -= 4) {
            __m256d values = _mm256_load_pd(q + a), equal = _mm256_cmp_pd(values, top, _CMP_EQ_OQ);
            next = _mm256_max_pd(next, _mm256_blendv_pd(values, lowest, equal));
            bits = bits << 4 | _mm256_movemask_pd(equal);
        }
        /* The first is written without asking whether there is one, which is a coin's toss. */
        do {
            greedy[ties] = first + __builtin_ctzll(bits | 1ULL << 63);
            ties += bits != 0;
        } while (bits &= bits - 1);
    }
    *best = top[0], *rival = spread_max(next)[0];
    return ties;
}
#else
#define AVX2
#define has_avx2() 0
#define greedy_avx2(q, width, best) 0u
#define replace_avx2(q, width, action, value, best) 0u
#define list_greedy_avx2(q, count, best, rival, greedy) 0u
#endif

/* The loop is written in Cython. It is compiled for each processor and each width of a row, in
   functions small enough for the compiler to allocate registers well. */
static inline void run_for_moves(void *core, int width, int avx2);
#define COPY(name, target, width, avx2) \
    target INLINED static void name##width(void *core) { run_for_moves(core, width, avx2); }
#define COPIES(name, target, avx2)                                                       \
    COPY(name, target, 0, avx2) COPY(name, target, 2, avx2) COPY(name, target, 4, avx2)  \
    COPY(name, target, 6, avx2) COPY(name, target, 8, avx2)                              \
    static void (*const name[])(void *) = {name##0, name##2, name##4, name##6, name##8};
COPIES(AVX2_LOOPS, AVX2, 1)
COPIES(PORTABLE_LOOPS, , 0)

/* Rare, so they stay out of the unrolled loop. */
__attribute__((noinline, cold)) static const void *search_aside(void *core, uint64_t slot,
                                                                uint32_t draw);
__attribute__((noinline)) static void draw_start(void *core, int lane);
