/* Runs in C the instructions whose addresses no single operand gives: strings, gathers, scatters
 * and a few rare ones. It also answers the system calls whose result is all but certain. */
#pragma once

#include "replay/shadow/code.h"

enum emulation {
    EMULATED,
    EMULATED_IN_PART, /* a long string: run the instruction again */
    EMULATION_FAULTED,
    EMULATION_NEEDS_KERNEL,
};

/** Runs block @number, whose first trace record has been begun. */
enum emulation emulate_block(struct code_cache *cache, uint32_t number);
