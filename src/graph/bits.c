#include "graph/bits.h"

#include <immintrin.h>

static size_t count_portable(const uint64_t *a, const uint64_t *b, size_t words)
{
    size_t count = 0;
    for (size_t i = 0; i < words; i++)
        count += __builtin_popcountll(a[i] & b[i]);
    return count;
}

/* AVX2 cannot count bits, so each half of a byte is looked up in a table. */
__attribute__((target("avx2"))) static size_t count_avx2(const uint64_t *a, const uint64_t *b,
                                                         size_t words)
{
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(0x0f), zero = _mm256_setzero_si256();
    __m256i sums = zero;
    for (size_t i = 0; i < words; i += sizeof sums / sizeof *a) {
        __m256i both =
            _mm256_loadu_si256((const void *)(a + i)) & _mm256_loadu_si256((const void *)(b + i));
        __m256i low = _mm256_shuffle_epi8(table, both & nibble);
        __m256i high = _mm256_shuffle_epi8(table, _mm256_srli_epi16(both, 4) & nibble);
        sums += _mm256_sad_epu8(_mm256_add_epi8(low, high), zero);
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

__attribute__((target("avx512f,avx512vpopcntdq"))) static size_t
count_avx512(const uint64_t *a, const uint64_t *b, size_t words)
{
    __m512i sums = _mm512_setzero_si512();
    for (size_t i = 0; i < words; i += sizeof sums / sizeof *a)
        sums += _mm512_popcnt_epi64(_mm512_loadu_si512(a + i) & _mm512_loadu_si512(b + i));
    return _mm512_reduce_add_epi64(sums);
}

enum bits_level bits_best_level(void)
{
    if (__builtin_cpu_supports("avx512vpopcntdq"))
        return BITS_AVX512;
    return __builtin_cpu_supports("avx2") ? BITS_AVX2 : BITS_PORTABLE;
}

bits_counter *bits_counter_at(enum bits_level level)
{
    static bits_counter *const counters[] = {
        [BITS_PORTABLE] = count_portable, [BITS_AVX2] = count_avx2, [BITS_AVX512] = count_avx512};
    return counters[level];
}
