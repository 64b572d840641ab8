// Prints what this machine does at best on all cores: the bytes that a copy of 32 MiB reads and writes in a second, and
// its operations on floats in a second.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef float Vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));

enum { BYTES = 32 << 20, PIECE = 1 << 20, HUGE_PAGE = 2 << 20, CHAINS = 12, ROUNDS = 1000000, TRIES = 20 };

static _Thread_local volatile Vector opaque = {1};

static double copy(char *to, const char *from) {
#pragma omp parallel for
    for (int start = 0; start < BYTES; start += PIECE)
        memcpy(to + start, from + start, PIECE);
    return 2.0 * BYTES;
}

static double multiply_add(void) {
#pragma omp parallel
    {
        Vector factor = opaque, sums[CHAINS];
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = opaque;
        for (int round = 0; round < ROUNDS; round++)
#pragma GCC unroll 12
            for (int chain = 0; chain < CHAINS; chain++)
                sums[chain] = sums[chain] * factor + factor;
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++)
            opaque = sums[chain];
    }
    return 2.0 * ROUNDS * CHAINS * (sizeof(Vector) / sizeof(float)) * omp_get_max_threads();
}

int main(void) {
    char *memory = aligned_alloc(HUGE_PAGE, 2 * BYTES);
    if (!memory)
        return 1;
    madvise(memory, 2 * BYTES, MADV_HUGEPAGE);
    memset(memory, 1, 2 * BYTES);
    for (int test = 0; test < 2; test++) {
        double best = 0;
        for (int try = 0; try < TRIES; try++) {
            double start = omp_get_wtime();
            double work = test == 0 ? copy(memory, memory + BYTES) : multiply_add();
            double rate = work / (omp_get_wtime() - start);
            best = rate > best ? rate : best;
        }
        printf("%g\n", best);
    }
}
