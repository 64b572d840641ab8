// The host's side of the twins: the cases of main.thrust, for a file that defines the six functions below.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ELEMENTS = 1 << 22, HISTOGRAM_GROUPS = 1024, MATRIX_SIDE = 512, BODIES = 4096, IMAGE_WIDTH = 1024,
    IMAGE_HEIGHT = 768, EMPTY_LAUNCHES = 1000, GROUP = 256
};
static const double SECONDS_PER_CASE = 0.25;

typedef void *Buffer;

// A kernel takes its buffers, and then its numbers, each 4 bytes.
typedef struct {
    const char *kernel;
    uint32_t groups[2], size[2];
    int buffer_count;
    Buffer buffers[3];
    int number_count;
    uint32_t numbers[3];
} Launch;

// Gives the device's name.
static const char *open_device(void);
static Buffer upload(const void *from, size_t bytes);
static void download(Buffer buffer, void *to, size_t bytes);
static void release(Buffer buffer);
static void launch(Launch launch);
static void finish(void);

static uint32_t bits_of(float number) {
    uint32_t bits;
    memcpy(&bits, &number, 4);
    return bits;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static uint32_t scramble(uint32_t index) {
    uint32_t bits = (index + 1) * 2654435761u;
    bits = (bits ^ (bits >> 15)) * 2246822519u;
    return bits ^ (bits >> 13);
}

static void measure(const char *name, int are_floats, void (*work)(Buffer, Buffer)) {
    uint32_t *words = (uint32_t *)calloc(ELEMENTS, 4);
    Buffer to = upload(words, ELEMENTS * 4);
    for (uint32_t i = 0; i < ELEMENTS; i++) words[i] = are_floats ? bits_of((scramble(i) >> 24) / 256.0f) : scramble(i);
    Buffer from = upload(words, ELEMENTS * 4);
    work(from, to);
    download(to, words, ELEMENTS * 4);
    double digest = 0, least = 1e9;
    for (uint32_t i = 0; i < ELEMENTS; i++) {
        float number;
        memcpy(&number, &words[i], 4);
        digest += (are_floats ? fabs((double)number) : (double)words[i]) * (i % 7 + 1);
    }
    double start = now();
    for (int round = 0; round < 3 || now() - start < SECONDS_PER_CASE; round++) {
        double before = now();
        work(from, to);
        finish();
        least = fmin(least, now() - before);
    }
    printf("%s %.9f %.9g\n", name, least, digest);
    release(from);
    release(to);
    free(words);
}

static void run_saxpy(Buffer from, Buffer to) {
    launch((Launch){"saxpy", {ELEMENTS / GROUP, 1}, {GROUP, 1}, 2, {from, to}, 2, {bits_of(2), ELEMENTS}});
}

static void run_reduction(Buffer from, Buffer to) {
    launch((Launch){"sumByTree", {ELEMENTS / GROUP, 1}, {GROUP, 1}, 2, {from, to}, 1, {ELEMENTS}});
}

// The totals of each level are allocated once, which spares the twins work that the example does at every call.
static void prefix_sum(Buffer values, Buffer sums, uint32_t n, int level) {
    static const uint32_t zeros[ELEMENTS / GROUP] = {0};
    static Buffer totals[3];
    uint32_t groups = (n + GROUP - 1) / GROUP;
    if (!totals[level]) totals[level] = upload(zeros, groups * 4);
    launch((Launch){"scanGroups", {groups, 1}, {GROUP, 1}, 3, {values, sums, totals[level]}, 1, {n}});
    if (groups > 1) {
        prefix_sum(totals[level], totals[level], groups, level + 1);
        launch((Launch){"addOffsets", {groups, 1}, {GROUP, 1}, 2, {sums, totals[level]}, 1, {n}});
    }
}

static void run_prefix_sum(Buffer from, Buffer to) { prefix_sum(from, to, ELEMENTS, 0); }

static void run_histogram(Buffer from, Buffer to) {
    launch((Launch){"histogram", {HISTOGRAM_GROUPS, 1}, {GROUP, 1}, 2, {from, to}, 1, {ELEMENTS * 4}});
}

static void run_matmul(Buffer from, Buffer to) {
    launch((Launch){"matmul", {MATRIX_SIDE / 16, MATRIX_SIDE / 16}, {16, 16}, 3, {from, from, to}, 1, {MATRIX_SIDE}});
}

static void run_nbody(Buffer from, Buffer to) {
    launch((Launch){"accelerate", {BODIES / 128, 1}, {128, 1}, 2, {from, to}, 2, {BODIES, bits_of(0.01f)}});
}

static void run_mandelbrot(Buffer from, Buffer to) {
    (void)from;
    uint32_t scale = bits_of(3.0f / IMAGE_WIDTH);
    launch((Launch){"mandelbrot", {IMAGE_WIDTH / 32, IMAGE_HEIGHT / 8}, {32, 8}, 1, {to}, 3, {IMAGE_WIDTH, IMAGE_HEIGHT, scale}});
}

static void run_empty(Buffer from, Buffer to) {
    (void)from;
    for (int round = 0; round < EMPTY_LAUNCHES; round++) {
        launch((Launch){"nothing", {64, 1}, {GROUP, 1}, 1, {to}, 0, {0}});
        finish();
    }
}

int main(void) {
    puts(open_device());
    measure("saxpy", 1, run_saxpy);
    measure("reduction", 0, run_reduction);
    measure("prefix_sum", 0, run_prefix_sum);
    measure("histogram", 0, run_histogram);
    measure("matmul", 1, run_matmul);
    measure("nbody", 1, run_nbody);
    measure("mandelbrot", 0, run_mandelbrot);
    measure("empty", 0, run_empty);
    return 0;
}
