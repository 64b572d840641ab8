#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void step(double *next, double *now, int width, int height) {
    for (int y = 1; y <= height - 2; y++)
        for (int x = 1; x <= width - 2; x++) {
            int at = y * width + x;
            next[at] = 0.2 * (now[at] + now[at - 1] + now[at + 1] + now[at - width] + now[at + width]);
        }
}

int main(int argc, char **argv) {
    int width = 199 + argc, height = 149 + argc;
    double *now = calloc(width * height, 8), *next = calloc(width * height, 8);
    for (int i = 0; i < width * height; i++) {
        now[i] = i % 101;
        next[i] = now[i];
    }
    for (int round = 0; round < 12000; round++) {
        step(next, now, width, height);
        step(now, next, width, height);
    }
    double sum = 0;
    for (int i = 0; i < width * height; i += 3) sum += now[i];
    printf("%.6f\n", sum);
}
