/* What Cython cannot say: vectors, AVX2 intrinsics, and which functions may use them. */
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

#ifndef INLINED
#define INLINED __attribute__((flatten))
#endif

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

static int has_avx2(void) { return __builtin_cpu_supports("avx2"); }

/* Writes the largest of 2, 4 or 6 values to *best, and returns a bit for each place that has it. */
AVX2 static inline unsigned greedy_avx2(const double *q, int width, double *best)
{
    __m128d last = _mm_load_pd(q + width - 2), top = last;
    for (int a = 0; a < width - 2; a += 2)
        top = _mm_max_pd(top, _mm_load_pd(q + a));
    top = _mm_max_pd(top, _mm_permute_pd(top, 1));
    _mm_store_sd(best, top);

    unsigned of_last = _mm_movemask_pd(_mm_cmpeq_pd(last, top));
    if (width == 2)
        return of_last;
    __m256d equal = _mm256_cmp_pd(_mm256_load_pd(q), _mm256_broadcastsd_pd(top), _CMP_EQ_OQ);
    return _mm256_movemask_pd(equal) | (width == 6 ? of_last << 4 : 0);
}
#else
#define AVX2
#define has_avx2() 0
#define greedy_avx2(q, width, best) 0u
#endif

/* These are written in Cython. Their declarations compile the one loop for two processors, and
   keep the fast copies in functions small enough for the compiler to allocate registers well. */
#define COPY __attribute__((noinline)) INLINED static void
AVX2 COPY run_two_avx2(void *core);
AVX2 COPY run_four_avx2(void *core);
AVX2 COPY run_six_avx2(void *core);
AVX2 COPY run_wide_avx2(void *core);
COPY run_portable(void *core);

/* Rare, so it stays out of the unrolled loop. */
__attribute__((noinline)) static void draw_start(void *core, int lane, int64_t step);
