#include "example.h"

#include <inttypes.h>

int main(int argc, char **argv)
{
    bool fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
    double scale = argc > 2 ? strtod(argv[2], NULL) : 1;
    if ((argc > 1 && !fixed && strcmp(argv[1], "slow") != 0) || !(scale > 0)) {
        fprintf(stderr, "Usage: %s [slow|fixed] [SCALE]\n", argv[0]);
        return 2;
    }
    printf("%" PRIu64 "\n", example(fixed, scale));
    return 0;
}
