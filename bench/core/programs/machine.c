#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { PUSH, LOAD, STORE, ADD, MULTIPLY, MASK, LESS, JUMP_IF, HALT };

typedef struct { uint8_t op; int operand; } Instruction;
typedef struct { Instruction *code; long long *stack, *variables; int counter, depth; } Machine;

static void push(Machine *machine, long long value) {
    machine->stack[machine->depth] = value;
    machine->depth++;
}

static long long pop(Machine *machine) {
    machine->depth--;
    return machine->stack[machine->depth];
}

__attribute__((noinline)) static void run(Machine *machine) {
    for (;;) {
        Instruction next = machine->code[machine->counter];
        machine->counter++;
        if (next.op == PUSH) push(machine, next.operand);
        else if (next.op == LOAD) push(machine, machine->variables[next.operand]);
        else if (next.op == STORE) { long long value = pop(machine); machine->variables[next.operand] = value; }
        else if (next.op == ADD) { long long right = pop(machine); push(machine, pop(machine) + right); }
        else if (next.op == MULTIPLY) { long long right = pop(machine); push(machine, pop(machine) * right); }
        else if (next.op == MASK) push(machine, pop(machine) & next.operand);
        else if (next.op == LESS) push(machine, pop(machine) < next.operand);
        else if (next.op == JUMP_IF) { if (pop(machine) != 0) machine->counter = next.operand; }
        else return;
    }
}

int main(int argc, char **argv) {
    uint8_t ops[15] = {1, 0, 4, 1, 3, 5, 2, 1, 0, 3, 2, 1, 6, 7, 8};
    int operands[15] = {1, 31, 0, 0, 0, 1048575, 1, 0, 1, 0, 0, 0, 10000000, 0, 0};
    Instruction *code = calloc(15, sizeof(Instruction));
    for (int i = 0; i < 15; i++) code[i] = (Instruction){ops[i], operands[i]};
    Machine machine = {code, calloc(16, 8), calloc(2, 8), argc - 1, 0};
    run(&machine);
    printf("%lld\n", machine.variables[1]);
}
