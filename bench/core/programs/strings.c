#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int smaller(int a, int b) { return a < b ? a : b; }

static int distance(uint8_t *a, uint8_t *b, int length) {
    int *above = calloc((size_t)length + 1, 4), *row = calloc((size_t)length + 1, 4);
    for (int j = 0; j <= length; j++) above[j] = j;
    for (int i = 1; i <= length; i++) {
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int replaced = above[j - 1] + (a[i - 1] != b[j - 1]);
            row[j] = smaller(replaced, smaller(above[j], row[j - 1]) + 1);
        }
        int *finished = row;
        row = above;
        above = finished;
    }
    return above[length];
}

static int occurrences(uint8_t *text, int length, uint8_t *pattern, int size) {
    int found = 0;
    for (int start = 0; start + size <= length; start++) {
        int matched = 0;
        while (matched < size && text[start + matched] == pattern[matched]) matched++;
        if (matched == size) found++;
    }
    return found;
}

static uint8_t *letters(int length, uint32_t state) {
    uint8_t *text = calloc(length, 1);
    for (int i = 0; i < length; i++) {
        state = state * 1664525 + 1013904223;
        text[i] = 97 + (state >> 28);
    }
    return text;
}

int main(int argc, char **argv) {
    int length = 9999 + argc, found = 0;
    uint8_t *a = letters(length, 1), *b = letters(length, 2);
    for (int i = 0; i < 9000; i++) found += occurrences(a, length, &b[i], 2 + i % 5);
    printf("%d %d\n", distance(a, b, length), found);
}
