#include "replay/model/sharing.h"

#include "replay/model/core.h"

/* A buffer that one thread hands to the next changes hands once; a contested line keeps doing so.
 */
enum { LEAST_WRITES = 32, LEAST_TURNS = 3, MEMORY_NS = 1500000000 };

static size_t slot_of(uint64_t line, size_t slots)
{
    return (line * 0x9e3779b97f4a7c15U >> 40) % slots;
}

void sharing_begin_burst(struct sharing *sharing, int tid, int64_t now_ns, bool in_parallel)
{
    memset(sharing->written, 0, sizeof sharing->written);
    sharing->tid = tid;
    sharing->now_ns = now_ns;
    sharing->is_possible = in_parallel;
}

void sharing_note_store(struct sharing *sharing, uint64_t address, unsigned size, uint64_t key)
{
    if (!sharing->is_possible)
        return;
    uint64_t line = address / LINE_BYTES;
    struct written_line *written = &sharing->written[slot_of(line, WRITTEN_LINES)];
    if (written->line != line) {
        if (written->writes > 1) {
            written->writes--;
            return;
        }
        *written = (struct written_line){line, {sharing->tid, 0, key}};
    }
    written->writes++;
    written->writer.bytes |= UINT64_MAX >> (LINE_BYTES - size) << address % LINE_BYTES;
}

void sharing_end_burst(struct sharing *sharing)
{
    for (size_t i = 0; i < WRITTEN_LINES; i++) {
        const struct written_line *written = &sharing->written[i];
        struct shared_line *line = &sharing->lines[slot_of(written->line, SHARED_LINES)];
        if (written->writes < LEAST_WRITES ||
            (line->line != written->line && line->turns >= LEAST_TURNS))
            continue;
        if (line->line != written->line)
            *line = (struct shared_line){written->line, written->writer};
        if (line->last.tid != sharing->tid) {
            line->turns += sharing->now_ns - line->last_ns < MEMORY_NS;
            line->other = line->last;
            line->other_ns = line->last_ns;
        }
        line->last = written->writer;
        line->last_ns = sharing->now_ns;
        line->writes += written->writes;
    }
}

bool sharing_was_written_by_another(const struct sharing *sharing, uint64_t line)
{
    const struct shared_line *shared = &sharing->lines[slot_of(line, SHARED_LINES)];
    int64_t when = shared->last.tid == sharing->tid ? shared->other_ns : shared->last_ns;
    return shared->line == line && shared->turns >= LEAST_TURNS &&
           sharing->now_ns - when < MEMORY_NS;
}

const struct shared_line *sharing_worst(const struct sharing *sharing)
{
    const struct shared_line *worst = NULL;
    for (const struct shared_line *line = sharing->lines; line < sharing->lines + SHARED_LINES;
         line++)
        if (line->turns >= LEAST_TURNS && (!worst || line->writes > worst->writes))
            worst = line;
    return worst;
}
