/* Writes the few x86-64 instructions that translation adds. Zydis has an encoder, but it takes
 * longer for one instruction than the target may be held for ten. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { NO_REGISTER = -1 };

struct address {
    int base, index; /* register encodings, or NO_REGISTER */
    unsigned scale;
    int32_t displacement;
};

/** Opcodes that take a register, or an opcode extension, and a memory operand. */
enum opcode {
    WIDE = 0x10000,
    OP_ADD = WIDE | 0x03,
    OP_SUB = WIDE | 0x2b,
    OP_STORE = WIDE | 0x89,
    OP_LOAD = WIDE | 0x8b,
    OP_LEA = WIDE | 0x8d,
    OP_LEA32 = 0x8d,
    OP_STORE_IMMEDIATE32 = 0xc7,
    OP_STORE_IMMEDIATE = WIDE | 0xc7,
    OP_POP = 0x8f,
    OP_GROUP5 = 0xff,
    OP_GROUP15 = WIDE | 0x0fae,
    OP_LOAD_BYTE = 0x0fb6,
};
enum { EXTENSION_JMP = 4, EXTENSION_PUSH = 6 };
enum { EXTENSION_FXSAVE, EXTENSION_FXRSTOR, EXTENSION_XSAVE = 4, EXTENSION_XRSTOR };

/** @pointer must lie below 2 GB. */
static inline struct address at(const void *pointer)
{
    return (struct address){NO_REGISTER, NO_REGISTER, 1, (int32_t)(intptr_t)pointer};
}

static inline struct address at_register(int base, int32_t displacement)
{
    return (struct address){base, NO_REGISTER, 1, displacement};
}

/** The address @table + 8 * @index. */
static inline struct address at_entry(const void *table, int index)
{
    return (struct address){NO_REGISTER, index, 8, (int32_t)(intptr_t)table};
}

static inline void emit_bytes(uint8_t **out, const void *bytes, size_t size)
{
    memcpy(*out, bytes, size);
    *out += size;
}

#define EMIT(out, ...)                                                                             \
    emit_bytes(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_u32(uint8_t **out, uint32_t value)
{
    emit_bytes(out, &value, sizeof value);
}

static inline void emit(uint8_t **out, enum opcode opcode, int reg, struct address address)
{
    bool has_base = address.base != NO_REGISTER;
    int base = has_base ? address.base : 5;
    int index = address.index != NO_REGISTER ? address.index : 4;
    bool is_short = has_base && address.displacement == (int8_t)address.displacement;
    uint8_t rex = (opcode & WIDE ? 8 : 0) | (reg >> 3) << 2 | (index >> 3) << 1 | base >> 3;
    if (rex)
        EMIT(out, 0x40 | rex);
    if (opcode & 0xff00)
        EMIT(out, 0x0f);
    uint8_t mode = is_short ? 0x40 : has_base ? 0x80 : 0;
    EMIT(out, opcode & 0xff, mode | (reg & 7) << 3 | 4,
         __builtin_ctz(address.scale) << 6 | (index & 7) << 3 | (base & 7));
    emit_bytes(out, &address.displacement, is_short ? 1 : 4);
}

static inline void emit_constant(uint8_t **out, int reg, uint64_t value)
{
    EMIT(out, 0x48 | reg >> 3, 0xb8 | (reg & 7));
    emit_bytes(out, &value, sizeof value);
}

/** Points the 32-bit displacement that ends at @end to @target. */
static inline void patch_jump(uint8_t *end, const uint8_t *target)
{
    int32_t distance = (int32_t)(target - end);
    memcpy(end - sizeof distance, &distance, sizeof distance);
}

static inline void emit_jump(uint8_t **out, const uint8_t *target)
{
    EMIT(out, 0xe9, 0, 0, 0, 0);
    patch_jump(*out, target);
}
