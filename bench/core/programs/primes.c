#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static int count_primes(bool *is_composite, int limit) {
    for (int n = 0; n <= limit; n++) is_composite[n] = n < 2;
    for (int n = 2; n * n <= limit; n++) {
        if (is_composite[n]) continue;
        for (int multiple = n * n; multiple <= limit; multiple += n) is_composite[multiple] = true;
    }
    int count = 0;
    for (int n = 0; n <= limit; n++) if (!is_composite[n]) count++;
    return count;
}

static int knapsack(int items, int room) {
    int *best = calloc((size_t)room + 1, 4);
    for (int item = 0; item < items; item++) {
        int weight = 70 + item * 37 % 200, worth = 1 + item * 53 % 300;
        for (int left = room; left >= weight; left--) {
            int with = best[left - weight] + worth;
            if (with > best[left]) best[left] = with;
        }
    }
    return best[room];
}

int main(int argc, char **argv) {
    int limit = 199999 + argc, primes = 0;
    bool *is_composite = calloc((size_t)limit + 1, 1);
    for (int round = 0; round < 600; round++) primes += count_primes(is_composite, limit - round);
    printf("%d %d\n", primes, knapsack(10000, limit / 10));
}
