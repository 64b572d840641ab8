#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT 4
#define NEGATIVE (-7)
#define FLAGS (1u << 3 | 1u << 31)
#define LEAST INT64_MIN
#define MOST UINT64_MAX
#define TWICE(x) ((x) * 2)
#define EIGHT TWICE(COUNT)
#define HALF 0.5f
#define TINY 1e-300
#define ENDLESS (-1.0 / 0.0)
#define LETTER ((char)'x')
#define YES ((bool)1)
#define GREETING "tab\t" "\"quoted\" \xff"
#define NOWHERE ((void *)-1)
#define OPEN {
#define OPENED OPEN
#define AFTER_OPEN 11

enum colour { RED, GREEN = 5, BLUE };
typedef enum { DOWN = -1, UP = 1 } direction;
enum { HUGE_FLAG = 0x80000000u };
static const int LIMIT = 99;

typedef struct { float x, y; } point;
typedef struct node { struct node *next; int type; } node;
struct __attribute__((packed)) tight { char tag; uint32_t value; };
#pragma pack(push, 2)
struct snug { char tag; uint64_t value; };
#pragma pack(pop)
struct roomy { char tag; _Alignas(32) int value; };
struct nested { struct { short low, high; } range; point corners[2]; size_t length; char text[]; };
typedef int (*comparison)(const void *, const void *);

#define SIZE_OF_SNUG sizeof(struct snug)
#define SIZE_OF_ROOMY sizeof(struct roomy)

int magnitude(int) __asm__("abs");
#define size_of_number magnitude
