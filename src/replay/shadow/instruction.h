/* Decodes an instruction and says how replay treats it. The translator and the pipeline model both
 * go by this, so they agree on the addresses that a trace holds. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

enum instruction_kind {
    KIND_PLAIN, /* runs as it is, with any memory operand redirected */
    KIND_NOP,
    KIND_PREFETCH,
    KIND_PUSH,
    KIND_POP,
    KIND_LEAVE,
    KIND_CONDITIONAL, /* this and those below end a block */
    KIND_JUMP,
    KIND_CALL,
    KIND_RETURN,
    KIND_EMULATED, /* a block of its own; a step traces a load and a store, 0 for none */
    KIND_UNSUPPORTED,
};

struct instruction {
    uint64_t address;
    const uint8_t *bytes;
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    enum instruction_kind kind;
    int memory;         /* the operand that names memory, not counting the stack's; or -1 */
    bool loads, stores; /* traced in this order */
    bool modifies;      /* the store goes to the load's address, which is traced once */
};

/** False if @bytes hold no whole, valid instruction. */
bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
                        struct instruction *instruction_ret);

static inline unsigned instruction_trace_words(const struct instruction *instruction)
{
    return instruction->loads + instruction->stores - instruction->modifies;
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->is.length;
}

/** The encoding of the 64-bit general register that holds @name, or -1. */
int general_register(ZydisRegister name);
