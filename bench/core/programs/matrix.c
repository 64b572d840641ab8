#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define INSTANTIATE(T)                                                                                \
    typedef struct { T *cells; int rows, columns; } Matrix_##T;                                       \
    static Matrix_##T new_##T(int rows, int columns, int seed) {                                      \
        T *cells = malloc((size_t)(rows * columns) * sizeof(T));                                      \
        for (int i = 0; i < rows * columns; i++) cells[i] = (T)((i * seed) % 7 - 3);                  \
        return (Matrix_##T){cells, rows, columns};                                                    \
    }                                                                                                 \
    __attribute__((noinline)) static void add_product_##T(Matrix_##T *c, Matrix_##T *a, Matrix_##T *b) { \
        for (int i = 0; i < a->rows; i++)                                                             \
            for (int k = 0; k < a->columns; k++) {                                                    \
                T factor = a->cells[i * a->columns + k];                                              \
                for (int j = 0; j < b->columns; j++)                                                  \
                    c->cells[i * c->columns + j] += factor * b->cells[k * b->columns + j];            \
            }                                                                                         \
    }                                                                                                 \
    static double trace_##T(int size, int rounds) {                                                   \
        Matrix_##T a = new_##T(size, size, 3), b = new_##T(size, size, 5), c = new_##T(size, size, 0); \
        for (int round = 0; round < rounds; round++) add_product_##T(&c, &a, &b);                     \
        double sum = 0;                                                                               \
        for (int i = 0; i < size; i++) sum += (double)c.cells[i * size + i];                          \
        return sum;                                                                                   \
    }

INSTANTIATE(float)
INSTANTIATE(int64_t)

int main(int argc, char **argv) {
    int size = 319 + argc;
    printf("%.0f %.0f\n", trace_float(size, 50), trace_int64_t(size, 15));
}
