/* Published names, and lookups that wait. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "runtime/wireup/names.h"

struct rig {
    struct event_base *base;
    struct names *names;
    struct buffer answers;
};

static struct rig rig_create(void)
{
    struct event_base *base = must(event_base_new());
    return (struct rig){.base = base, .names = names_create(base)};
}

static void rig_finish(struct rig *rig, const char *answers)
{
    names_destroy(rig->names);
    event_base_free(rig->base);
    assert_string_equal(buffer_text(&rig->answers), answers);
    buffer_clear(&rig->answers);
}

static void record(const struct name_asker *asker, enum name_result result, struct strings *values)
{
    static const char *const words[NAME_RESULT_COUNT] = {"", "missing", "taken", "late", "full"};
    char *text = strings_join(values, ",");
    buffer_printf(asker->context, "%s%s;", words[result], text);
    free(text);
}

static enum name_result publish(struct rig *rig, const char *key, const char *value, bool read_once)
{
    struct name_request request = {.read_once = read_once};
    strings_add(&request.keys, key);
    strings_add(&request.values, value);
    enum name_result result = names_publish(rig->names, &request);
    name_request_clear(&request);
    return result;
}

static void look_up(struct rig *rig, const char *keys, int64_t wait_ms)
{
    struct name_request request = {.wait_ms = wait_ms};
    strings_split(&request.keys, keys, ",");
    names_look_up(rig->names, &request, (struct name_asker){.answer = record, .context = &rig->answers});
    name_request_clear(&request);
}

TEST(a_name_has_one_value)
{
    struct rig rig = rig_create();
    look_up(&rig, "a", 0);
    assert_int_equal(publish(&rig, "a", "1", false), NAME_OK);
    assert_int_equal(publish(&rig, "a", "2", false), NAME_TAKEN);
    look_up(&rig, "a", 0);
    look_up(&rig, "b,a", 0);
    rig_finish(&rig, "missing;1;1;");
}

TEST(values_to_read_once_queue)
{
    struct rig rig = rig_create();
    publish(&rig, "a", "1", true);
    publish(&rig, "a", "2", true);
    for (int i = 0; i < 4; i++)
        look_up(&rig, "a", NAMES_WAIT_FOR_EVER);
    publish(&rig, "a", "3", true);
    rig_finish(&rig, "1;2;3;");
}

TEST(a_lookup_waits_for_every_key_or_its_timeout)
{
    struct rig rig = rig_create();
    look_up(&rig, "a,b", 60000);
    look_up(&rig, "c", 1);
    publish(&rig, "a", "1", false);
    event_base_loop(rig.base, EVLOOP_ONCE);
    publish(&rig, "b", "2", false);
    rig_finish(&rig, "late;1,2;");
}

TEST(the_store_is_bounded_and_room_comes_back)
{
    struct rig rig = rig_create();
    char *large = xasprintf("%*s", 9 << 20, "");
    assert_int_equal(publish(&rig, "a", large, false), NAME_OK);
    assert_int_equal(publish(&rig, "b", large, false), NAME_OVER_LIMIT);
    struct name_request request = {0};
    strings_add(&request.keys, "a");
    assert_int_equal(names_unpublish(rig.names, &request), NAME_OK);
    assert_int_equal(names_unpublish(rig.names, &request), NAME_MISSING);
    assert_int_equal(publish(&rig, "b", large, false), NAME_OK);
    name_request_clear(&request);
    free(large);
    rig_finish(&rig, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_has_one_value),
        cmocka_unit_test(values_to_read_once_queue),
        cmocka_unit_test(a_lookup_waits_for_every_key_or_its_timeout),
        cmocka_unit_test(the_store_is_bounded_and_room_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
