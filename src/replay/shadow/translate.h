/* Translates a block of guest code into code that does the same on the guest's private memory, and
 * traces what it did. Guest registers stay in the real ones. */
#pragma once

#include "replay/shadow/code.h"

/** Fills in block @number, whose page is set, from the code at @address. False if its first
 * instruction cannot be read or run. */
bool translate_block(struct code_cache *cache, uint32_t number, uint64_t address);
