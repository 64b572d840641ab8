#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Node { struct Node *left, *right; } Node;

static long long fibonacci(int n) {
    if (n < 2) return n;
    return fibonacci(n - 1) + fibonacci(n - 2);
}

static int queens(int *columns, int row, int size) {
    if (row == size) return 1;
    int found = 0;
    for (int column = 0; column < size; column++) {
        bool is_safe = true;
        for (int above = 0; above < row; above++) {
            int apart = columns[above] - column;
            if (apart == 0 || apart == row - above || apart == above - row) { is_safe = false; break; }
        }
        if (is_safe) {
            columns[row] = column;
            found += queens(columns, row + 1, size);
        }
    }
    return found;
}

static Node *build(int depth) {
    if (depth == 0) return NULL;
    Node *node = malloc(sizeof(Node));
    node->left = build(depth - 1);
    node->right = build(depth - 1);
    return node;
}

static int consume(Node *node) {
    if (node == NULL) return 0;
    int count = 1 + consume(node->left) + consume(node->right);
    free(node);
    return count;
}

int main(int argc, char **argv) {
    int columns[16], nodes = 0;
    for (int round = 0; round < 200; round++) nodes += consume(build(14 + argc));
    printf("%lld %d %d\n", fibonacci(37 + argc), queens(columns, 0, 10 + argc), nodes);
}
