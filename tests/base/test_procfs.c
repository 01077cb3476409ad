/* Values out of the text of /proc. */
#include "base/procfs.h"
#include "support/check.h"

TEST(fields_are_counted_from_the_end_of_the_name)
{
    g_autoptr(GString) stat = g_string_new("1 (a) 7 (b) R");
    for (int number = TASK_STATE + 1; number <= TASK_EXIT_SIGNAL; number++)
        g_string_append_printf(stat, " %d", number);
    assert_int_equal(*task_field(stat->str, TASK_STATE), 'R');
    assert_int_equal(atoi(task_field(stat->str, TASK_START_TICKS)), 22);
    assert_string_equal(task_field(stat->str, TASK_EXIT_SIGNAL), "38");
    assert_null(task_field(stat->str, TASK_PROCESSOR));
    assert_null(task_field(NULL, TASK_STATE));
}

TEST(the_lines_of_processors_add_up)
{
    const char *stat = "cpu  100 0 0 0 0 0 700\ncpu10 10 0 0 0 0 0 70\ncpu1 1 2 3 4 5 6 7 8";
    double ticks[TICKS_COLUMNS] = {0};
    assert_true(add_cpu_ticks(stat, 1, ticks) && add_cpu_ticks(stat, -1, ticks));
    assert_false(add_cpu_ticks(stat, 2, ticks));
    assert_near(ticks[TICKS_USER], 101, 0);
    assert_near(ticks[TICKS_SOFT_IRQ], 707, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_counted_from_the_end_of_the_name),
        cmocka_unit_test(the_lines_of_processors_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
