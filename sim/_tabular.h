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

#define INLINED __attribute__((flatten))

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

static int has_avx2(void) { return __builtin_cpu_supports("avx2"); }

/* Six doubles read from place 5 - a have their sign bit set in place a alone. */
static const int64_t ONE_HOT[11] = {0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0};

/* Sets q[action] in a row of 2, 4 or 6 values, writes the largest to *best, and returns a bit
   for each place that holds it. The value is blended in a register: storing it alone and then
   loading the row would stall. */
AVX2 static inline unsigned store_avx2(
    double *q, int width, uint64_t action, double value, double *best)
{
    const double *hot = (const double *)ONE_HOT + 5 - action;
    __m256d all = _mm256_set1_pd(value), four = all;
    __m128d two = _mm256_castpd256_pd128(all), top;
    int rest = width - 2;

    if (width != 2) {
        four = _mm256_blendv_pd(_mm256_load_pd(q), all, _mm256_loadu_pd(hot));
        _mm256_store_pd(q, four);
    }
    if (width != 4) {
        two = _mm_blendv_pd(_mm_load_pd(q + rest), two, _mm_loadu_pd(hot + rest));
        _mm_store_pd(q + rest, two);
    }
    top = _mm_max_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd(four, 1));
    top = width == 2 ? two : width == 4 ? top : _mm_max_pd(top, two);
    top = _mm_max_pd(top, _mm_permute_pd(top, 1));
    _mm_store_sd(best, top);

    unsigned low = _mm256_movemask_pd(_mm256_cmp_pd(four, _mm256_broadcastsd_pd(top), _CMP_EQ_OQ));
    unsigned high = _mm_movemask_pd(_mm_cmpeq_pd(two, top));
    return width == 2 ? high : width == 4 ? low : low | high << 4;
}
#else
#define AVX2
#define has_avx2() 0
#define store_avx2(q, width, action, value, best) 0u
#endif

/* Both are written in Cython. These declarations compile the one loop for two processors. */
AVX2 INLINED static void advance_avx2(void *batch);
INLINED static void advance_portable(void *batch);
