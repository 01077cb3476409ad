/* A bounded reader of foreign bytes. A read past the end returns false and moves nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool swapped; /* the integers have the other byte order */
};

static inline size_t cursor_left(const struct cursor *in)
{
    return in->size - in->offset;
}

/** The bytes that are left; NULL if the cursor was never given any. */
static inline const uint8_t *cursor_here(const struct cursor *in)
{
    return in->data ? in->data + in->offset : NULL;
}

static inline bool cursor_skip(struct cursor *in, uint64_t size)
{
    if (size > cursor_left(in))
        return false;
    in->offset += size;
    return true;
}

static inline bool cursor_read(struct cursor *in, size_t size, void *bytes_ret)
{
    if (!cursor_skip(in, size))
        return false;
    memcpy(bytes_ret, in->data + in->offset - size, size);
    return true;
}

/** Takes the next @size bytes as a cursor of their own, whose offsets still count from the start.
 */
static inline bool cursor_slice(struct cursor *in, uint64_t size, struct cursor *slice_ret)
{
    if (!cursor_skip(in, size))
        return false;
    *slice_ret = (struct cursor){in->data, in->offset, in->offset - size, in->swapped};
    return true;
}

static inline bool cursor_u8(struct cursor *in, uint8_t *value_ret)
{
    return cursor_read(in, 1, value_ret);
}

#define DEFINE_CURSOR_INTEGER(bits)                                                                \
    static inline bool cursor_u##bits(struct cursor *in, uint##bits##_t *value_ret)                \
    {                                                                                              \
        if (!cursor_read(in, sizeof *value_ret, value_ret))                                        \
            return false;                                                                          \
        if (in->swapped)                                                                           \
            *value_ret = __builtin_bswap##bits(*value_ret);                                        \
        return true;                                                                               \
    }

DEFINE_CURSOR_INTEGER(16)
DEFINE_CURSOR_INTEGER(32)
DEFINE_CURSOR_INTEGER(64)
