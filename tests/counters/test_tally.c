/* Estimates from sightings, on cases whose answer is plain. */
#include "collect/counters/tally.h"
#include "support/check.h"

#include <math.h>

static const struct guides unknown;

static struct guides guide(double rate)
{
    return (struct guides){true, {rate}};
}

TEST(a_steady_rate_is_exact)
{
    struct tally tally = {0};
    for (int i = 0; i < 10; i++) {
        tally_see(&tally, 5, 1, &unknown);
        tally_miss(&tally, 3, &unknown);
    }
    struct estimate estimate = tally_estimate(&tally);
    assert_near(estimate.count, 200, 1e-9);
    assert_near(estimate.variance, 0, 1e-9);
    assert_near(estimate.counted_fraction, 0.25, 1e-9);
}

TEST(a_guide_shows_what_happened_in_gaps_but_not_where_it_is_unknown)
{
    struct tally tally = {0};
    tally_miss(&tally, 10, &unknown);
    double truth = 10 * 2;
    for (int i = 0; i < 20; i++) {
        struct guides seen = guide(1 + i % 3), missed = guide(7);
        tally_see(&tally, 2 * seen.rate[0], 1, &seen);
        tally_miss(&tally, 3, &missed);
        truth += 2 * seen.rate[0] + 2 * 7 * 3;
    }
    assert_near(tally_estimate(&tally).count, truth, 1e-6);
}

TEST(an_event_without_a_turn_is_unknown)
{
    struct tally tally = {0};
    tally_miss(&tally, 10, &unknown);
    assert_true(isnan(tally_estimate(&tally).count));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_rate_is_exact),
        cmocka_unit_test(a_guide_shows_what_happened_in_gaps_but_not_where_it_is_unknown),
        cmocka_unit_test(an_event_without_a_turn_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
