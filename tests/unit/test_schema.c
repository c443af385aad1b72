/* The schema for editors has just the keys of the reader's tables, with their help. */
#include "tests/unit/unit.h"

#include <jansson.h>

#include "workflows/keys.h"

static void assert_same_keys(const struct key_table *table, const json_t *object)
{
    const json_t *properties = json_object_get(object, "properties");
    for (size_t i = 0; i < table->count; i++) {
        const struct key *key = &table->keys[i];
        const char *help =
            json_string_value(json_object_get(json_object_get(properties, key->name), "description"));
        assert_string_equal(help ? help : key->name, key->help);
    }
    assert_int_equal(json_object_size(properties), table->count);
}

TEST(the_schema_follows_the_tables)
{
    json_t *schema =
        json_load_file(SOURCE_FOLDER "/workflows/workflow.schema.json", JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(schema);
    assert_same_keys(&top_keys, schema);
    assert_same_keys(&step_keys, json_object_get(json_object_get(schema, "definitions"), "step"));
    json_decref(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_schema_follows_the_tables)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
