#include "profile/profile.h"
#include "support/check.h"

TEST(counts_reach_the_total_and_both_tables)
{
    g_autoptr(profile) profile = profile_create();
    uint32_t event = profile_event(profile, "cycles");
    uint32_t function = profile_function(profile, "/bin/a", "f");
    uint32_t interval = profile_interval(profile, 0, 1);
    for (unsigned i = 0; i < 3000; i++) {
        struct where where = {profile_place(profile, function, i % 1000), 0, interval};
        profile_add(profile, event, where, (struct amount){.count = 2, .samples = 1});
    }
    assert_near(PROFILE_EVENT(profile, event)->count, 6000, 0);
    assert_int_equal(profile->place_cells->len, 1000);
    assert_int_equal(g_array_index(profile->place_cells, struct cell, 999).amount.samples, 3);
    assert_int_equal(profile->interval_cells->len, 1);
    assert_int_equal(g_array_index(profile->interval_cells, struct cell, 0).function, function);
}

TEST(a_thread_is_renamed_but_other_units_are_told_apart_by_name)
{
    g_autoptr(profile) profile = profile_create();
    uint32_t thread = profile_thread(profile, -1, 5, 6, "sh");
    assert_int_equal(profile_thread(profile, -1, 5, 6, "xz"), thread);
    assert_string_equal(PROFILE_THREAD(profile, thread)->name, "xz");
    assert_int_not_equal(profile_thread(profile, -1, 0, 0, "CPU0"),
                         profile_thread(profile, -1, 0, 0, "CPU1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_reach_the_total_and_both_tables),
        cmocka_unit_test(a_thread_is_renamed_but_other_units_are_told_apart_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
