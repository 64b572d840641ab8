#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void swap(int *a, int *b) {
    int first = *a;
    *a = *b;
    *b = first;
}

static void quicksort(int *items, int low, int high) {
    if (high - low < 16) {
        for (int i = low + 1; i <= high; i++) {
            int item = items[i], j = i - 1;
            while (j >= low && items[j] > item) { items[j + 1] = items[j]; j--; }
            items[j + 1] = item;
        }
        return;
    }
    int pivot = items[low + (high - low) / 2], i = low, j = high;
    while (i <= j) {
        while (items[i] < pivot) i++;
        while (items[j] > pivot) j--;
        if (i <= j) { swap(&items[i], &items[j]); i++; j--; }
    }
    quicksort(items, low, j);
    quicksort(items, i, high);
}

static void sink(int *items, int at, int count) {
    while (2 * at + 1 < count) {
        int child = 2 * at + 1;
        if (child + 1 < count && items[child] < items[child + 1]) child++;
        if (items[at] >= items[child]) return;
        swap(&items[at], &items[child]);
        at = child;
    }
}

static void heapsort(int *items, int count) {
    for (int at = count / 2 - 1; at >= 0; at--) sink(items, at, count);
    for (int end = count - 1; end > 0; end--) { swap(&items[0], &items[end]); sink(items, 0, end); }
}

static int lower_bound(int *items, int count, int key) {
    int low = 0, high = count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (items[middle] < key) low = middle + 1; else high = middle;
    }
    return low;
}

static int *random_items(int count, uint32_t state) {
    int *items = malloc((size_t)count * 4);
    for (int i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        items[i] = (int)(state >> 4);
    }
    return items;
}

int main(int argc, char **argv) {
    int count = 1499999 + argc;
    int *first = random_items(count, 1), *second = random_items(count / 3, 2);
    quicksort(first, 0, count - 1);
    heapsort(second, count / 3);
    long long sum = 0;
    for (int i = 0; i < count / 3; i++) sum += lower_bound(first, count, second[i]);
    printf("%lld\n", sum);
}
