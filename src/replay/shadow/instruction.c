#include "replay/shadow/instruction.h"

int general_register(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? (int)(whole - ZYDIS_REGISTER_RAX)
               : -1;
}

static bool is_emulated(const struct instruction *in)
{
    switch (in->is.mnemonic) {
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        return in->memory == 0 && in->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_ENTER:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
    case ZYDIS_MNEMONIC_MOVDIR64B:
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_PUSHFQ:
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_XLAT:
        return true;
    default:
        return in->is.meta.category == ZYDIS_CATEGORY_STRINGOP ||
               in->is.meta.category == ZYDIS_CATEGORY_RDWRFSGS ||
               (in->memory >= 0 && in->operands[in->memory].mem.type == ZYDIS_MEMOP_TYPE_VSIB);
    }
}

/* Whether it would reach memory that no operand names, or change the sandbox's own state. */
static bool escapes(const struct instruction *in)
{
    for (unsigned i = 0; i < in->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &in->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && (int)i != in->memory &&
            operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
            return true;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            (ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_SEGMENT ||
             operand->reg.value == ZYDIS_REGISTER_RIP))
            return true;
    }
    return false;
}

static enum instruction_kind near_branch(const struct instruction *in, enum instruction_kind kind)
{
    return in->is.meta.branch_type == ZYDIS_BRANCH_TYPE_SHORT ||
                   in->is.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR
               ? kind
               : KIND_UNSUPPORTED;
}

static enum instruction_kind stack_move(const struct instruction *in, enum instruction_kind kind)
{
    bool is_segment = in->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      general_register(in->operands[0].reg.value) < 0;
    return in->is.operand_width == 64 && !is_segment ? kind : KIND_UNSUPPORTED;
}

static enum instruction_kind kind_of(const struct instruction *in)
{
    if (is_emulated(in))
        return KIND_EMULATED;
    if (in->is.mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return KIND_LEAVE;
    /* Before Ice Lake, the vDSO's getcpu() is an lsl. */
    if (in->is.mnemonic == ZYDIS_MNEMONIC_RDTSC || in->is.mnemonic == ZYDIS_MNEMONIC_RDTSCP ||
        in->is.mnemonic == ZYDIS_MNEMONIC_LSL)
        return KIND_PLAIN;
    /* No key guards the shadow's copies. */
    if (in->is.mnemonic == ZYDIS_MNEMONIC_WRPKRU)
        return KIND_NOP;
    switch (in->is.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_MPX:
    case ZYDIS_CATEGORY_CLDEMOTE:
        return KIND_NOP;
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
        return in->memory >= 0 ? KIND_PREFETCH : KIND_NOP;
    case ZYDIS_CATEGORY_PUSH:
        return stack_move(in, KIND_PUSH);
    case ZYDIS_CATEGORY_POP:
        return stack_move(in, KIND_POP);
    case ZYDIS_CATEGORY_COND_BR:
        return near_branch(in, KIND_CONDITIONAL);
    case ZYDIS_CATEGORY_UNCOND_BR:
        return near_branch(in, KIND_JUMP);
    case ZYDIS_CATEGORY_CALL:
        return near_branch(in, KIND_CALL);
    case ZYDIS_CATEGORY_RET:
        return near_branch(in, KIND_RETURN);
    case ZYDIS_CATEGORY_AMX_TILE:
    case ZYDIS_CATEGORY_CLZERO:
    case ZYDIS_CATEGORY_ENQCMD:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_PADLOCK:
    case ZYDIS_CATEGORY_SGX:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_UINTR:
    case ZYDIS_CATEGORY_VTX:
    case ZYDIS_CATEGORY_WAITPKG:
        return KIND_UNSUPPORTED;
    default:
        return escapes(in) ? KIND_UNSUPPORTED : KIND_PLAIN;
    }
}

static void count_accesses(struct instruction *in)
{
    bool has_memory = in->memory >= 0;
    ZydisOperandActions actions = has_memory ? in->operands[in->memory].actions : 0;
    enum instruction_kind kind = in->kind;
    in->loads = in->stores = in->modifies = false;
    if (kind == KIND_PLAIN && has_memory) {
        in->stores = actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        in->loads = actions & ZYDIS_OPERAND_ACTION_MASK_READ || !in->stores;
        in->modifies = in->loads && in->stores;
    } else if (kind == KIND_PUSH || kind == KIND_CALL || kind == KIND_JUMP ||
               kind == KIND_PREFETCH) {
        in->loads = has_memory;
        in->stores = kind == KIND_PUSH || kind == KIND_CALL;
    } else if (kind == KIND_POP || kind == KIND_LEAVE || kind == KIND_RETURN ||
               kind == KIND_EMULATED) {
        in->loads = true;
        in->stores = has_memory || kind == KIND_EMULATED;
    }
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
                        struct instruction *instruction_ret)
{
    struct instruction *in = instruction_ret;
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &in->is)) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &in->is, in->operands,
                                                 in->is.operand_count)))
        return false;
    in->address = address;
    in->bytes = bytes;
    in->memory = -1;
    for (unsigned i = 0; i < in->is.operand_count_visible; i++)
        if (in->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            in->operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
            in->memory = i;
    in->kind = kind_of(in);
    count_accesses(in);
    return true;
}
