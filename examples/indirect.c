/* An unpredictable indirect jump, as in an interpreter. The twin's opcodes come in long runs. */
#include "example.h"

enum { COUNT = 1 << 17, OPCODES = 8 };

#define OPCODE(number, statement)                                                                  \
    case number:                                                                                   \
        (statement);                                                                               \
        OPAQUE(value);                                                                             \
        break

KERNEL uint64_t interpret(const uint8_t *code, uint64_t steps)
{
    uint64_t value = 1;
    for (uint64_t i = 0; i < steps; i++)
        switch (code[i % COUNT] % OPCODES) {
            OPCODE(0, value += 3);
            OPCODE(1, value ^= 0x55);
            OPCODE(2, value -= 7);
            OPCODE(3, value += i);
            OPCODE(4, value = ~value);
            OPCODE(5, value >>= 1);
            OPCODE(6, value |= 8);
            OPCODE(7, value = -value);
        }
    return value;
}

uint64_t example(bool fixed, double scale)
{
    uint8_t *code = allocate(COUNT);
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT; i++)
        code[i] = fixed ? i * OPCODES / COUNT : next_random(&state);
    return interpret(code, scale * 2.5e8);
}
