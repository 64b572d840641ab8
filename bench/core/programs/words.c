#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { uint8_t *word; uint32_t length, count; uint64_t hash; } Entry;
typedef struct { Entry *entries; size_t capacity, used; } Table;

static uint64_t hash_of(uint8_t *word, uint32_t length) {
    uint64_t hash = 14695981039346656037u;
    for (uint32_t i = 0; i < length; i++) hash = (hash ^ word[i]) * 1099511628211;
    return hash;
}

static bool same_bytes(uint8_t *a, uint8_t *b, uint32_t length) {
    for (uint32_t i = 0; i < length; i++) if (a[i] != b[i]) return false;
    return true;
}

static Entry *find(Table *table, uint8_t *word, uint32_t length, uint64_t hash) {
    size_t at = hash & (table->capacity - 1);
    for (;;) {
        Entry *entry = &table->entries[at];
        if (entry->count == 0 || (entry->hash == hash && entry->length == length && same_bytes(entry->word, word, length)))
            return entry;
        at = (at + 1) & (table->capacity - 1);
    }
}

static void grow(Table *table) {
    Table old = *table;
    table->capacity *= 2;
    table->entries = calloc(table->capacity, sizeof(Entry));
    for (size_t i = 0; i < old.capacity; i++) {
        Entry entry = old.entries[i];
        if (entry.count > 0) *find(table, entry.word, entry.length, entry.hash) = entry;
    }
    free(old.entries);
}

static void tally(Table *table, uint8_t *word, uint32_t length) {
    if (table->used * 2 >= table->capacity) grow(table);
    uint64_t hash = hash_of(word, length);
    Entry *entry = find(table, word, length, hash);
    if (entry->count == 0) {
        *entry = (Entry){word, length, 0, hash};
        table->used++;
    }
    entry->count++;
}

int main(int argc, char **argv) {
    size_t size = 999999 + (size_t)argc;
    uint8_t *text = calloc(size, 1);
    uint32_t state = 1;
    for (size_t i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        if (state >> 30 == 0) text[i] = 32; else text[i] = 97 + (state >> 20) % 4;
    }
    Table table = {calloc(16, sizeof(Entry)), 16, 0};
    for (int round = 0; round < 40; round++) {
        size_t start = 0;
        for (size_t i = 0; i < size; i++) {
            if (text[i] != 32) continue;
            if (i > start) tally(&table, &text[start], i - start);
            start = i + 1;
        }
    }
    uint32_t most = 0;
    for (size_t i = 0; i < table.capacity; i++) if (table.entries[i].count > most) most = table.entries[i].count;
    printf("%zu %u\n", table.used, most);
}
