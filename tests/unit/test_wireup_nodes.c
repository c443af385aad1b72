/* What nodes are called, and what they say to each other. */
#include "tests/unit/wireup_rig.h"

#include <stdlib.h>

#include "runtime/wireup/courier.h"
#include "runtime/wireup/directory.h"
#include "runtime/wireup/node_names.h"
#include "runtime/wireup/protocol.h"

static void assert_named(const char *hosts, const char *expected)
{
    struct strings list = {0};
    strings_split(&list, hosts, " ");
    struct layout layout = {.node_count = (int)list.count,
                            .nodes = xcalloc(list.count, sizeof *layout.nodes)};
    for (size_t node = 0; node < list.count; node++)
        layout.nodes[node].host = xstrdup(list.items[node]);
    struct strings names = node_names(&layout);
    char *found = strings_join(&names, " ");
    assert_string_equal(found, expected);
    free(found);
    strings_clear(&names);
    strings_clear(&list);
    layout_clear(&layout);
}

TEST(each_node_has_its_own_name)
{
    assert_named("n1 gpu-2.site n10", "n1 gpu-2.site n10");
    assert_named("a b a", "a_0 b a_2");
    assert_named("a.here a.there", "a_0 a_1");
    assert_named("a a a_1", "a_0 a_1 a_2");
    assert_named("x,y .z", "x_0 _1");
    struct rig *rig = rig_create("01");
    struct strings env = rig_environment(rig, 1, NULL);
    assert_string_equal(env_get(&env, "PMIX_HOSTNAME"), "twin_1");
    strings_clear(&env);
    rig_destroy(rig);
}

TEST(a_spawned_worlds_name_tells_its_node)
{
    struct rig *rig = rig_create("0110");
    struct layout alone = {.tasks = &(struct placed_task){.cores = 1}, .size = 1, .node_count = 1};
    struct error error;
    struct world *spawned = must(world_create_spawned(rig->worlds[1], &alone, 4, &error));
    struct strings env = {0};
    world_environment(spawned, 0, &(struct strings){0}, &env);
    assert_int_equal(spawned_name_node(RIG_NAME, env_get(&env, "PMIX_NAMESPACE")), 1);
    assert_string_equal(env_get(&env, "PMIX_HOSTNAME"), "twin_1");
    assert_string_equal(env_get(&env, "OMPI_COMM_WORLD_NODE_RANK"), "2");
    static const char *const others[] = {"",       "w",    "w-", "w-1", "w--1-2", "w-99999999999-2",
                                         "wx-1-2", "v-1-2"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(spawned_name_node("w", others[i]), -1);
    strings_clear(&env);
    world_destroy(spawned);
    rig_destroy(rig);
}

static void note_answer(const struct name_asker *asker, enum name_result result, struct strings *values)
{
    buffer_printf(asker->context, "%d:%zu;", result, values->count ? strlen(values->items[0]) : 0);
}

TEST(a_lookup_waits_for_a_long_value_from_another_node)
{
    struct rig *rig = rig_create("012");
    struct buffer heard = {0};
    struct name_asker asker = {.answer = note_answer, .context = &heard};
    struct name_request request = {.wait_ms = NAMES_WAIT_FOR_EVER};
    strings_add(&request.keys, "key");
    directory_ask(rig->worlds[1], NAME_LOOK_UP, &request, asker);
    assert_true(rig_deliver(rig));
    assert_string_equal(buffer_text(&heard), "");
    strings_printf(&request.values, "%*s", 3000000, "");
    directory_ask(rig->worlds[2], NAME_PUBLISH, &request, asker);
    assert_true(rig_deliver(rig));
    assert_string_equal(buffer_text(&heard), "0:3000000;0:0;");
    name_request_clear(&request);
    buffer_clear(&heard);
    rig_destroy(rig);
}

/* Gives a message from `from` to node 0. */
static void post(struct rig *rig, int from, struct message message, const char *tail)
{
    buffer_append_text(&message.tail, tail);
    courier_send(rig->worlds[from], 0, &message);
    buffer_clear(&message.tail);
    struct rig_letter letter = rig->letters[rig->delivered++];
    world_receive(rig->worlds[0], from, letter.data.data, letter.data.length);
}

/* The parcels that node 0 has sent since the last call, as "NODE#TICKET=TAIL;". */
static void assert_answered(struct rig *rig, const char *expected)
{
    struct buffer found = {0};
    for (; rig->delivered < rig->letter_count; rig->delivered++) {
        const struct rig_letter *letter = &rig->letters[rig->delivered];
        struct message message = {0};
        assert_int_equal(frame_decode(letter->data.data, letter->data.length, &message), letter->data.length);
        assert_int_equal(message.type, COURIER_PARCELS);
        buffer_printf(&found, "%d#%d=%s;", letter->to, (int)message.value, buffer_text(&message.tail));
        buffer_clear(&message.tail);
    }
    assert_string_equal(buffer_text(&found), expected);
    buffer_clear(&found);
}

static void meet(struct rig *rig, int from, int key, int ticket, const char *parcel)
{
    post(rig, from, (struct message){.type = COURIER_MEET, .number = key, .code = 2, .value = ticket},
         parcel);
}

TEST(meetings_are_matched_by_key_and_then_in_order)
{
    struct rig *rig = rig_create("012");
    meet(rig, 1, 70, 1, "a");
    meet(rig, 1, 80, 2, "b");
    meet(rig, 1, 70, 3, "c");
    assert_answered(rig, "");
    meet(rig, 2, 80, 4, "B");
    assert_answered(rig, "1#2=bB;2#4=bB;");
    meet(rig, 2, 70, 5, "A");
    assert_answered(rig, "1#1=aA;2#5=aA;");
    meet(rig, 2, 90, 6, "never");
    assert_answered(rig, "");
    rig_destroy(rig);
}

TEST(a_node_whose_tasks_have_ended_refuses_fetches)
{
    struct rig *rig = rig_create("012");
    post(rig, 1, (struct message){.type = COURIER_FETCH, .value = 7}, RIG_NAME);
    assert_answered(rig, "");
    world_close(rig->worlds[0]);
    assert_answered(rig, "1#7=;");
    post(rig, 2, (struct message){.type = COURIER_FETCH, .value = 7}, RIG_NAME);
    assert_answered(rig, "2#7=;");
    assert_string_equal(buffer_text(&rig->reports), "");
    rig_destroy(rig);
}

/* Whatever comes, a node at worst reports it, once. */
TEST(survives_random_messages)
{
    uint64_t seed = 6;
    int refused = 0;
    for (int round = 0; round < 300; round++) {
        struct rig *rig = rig_create("01");
        world_close(rig->worlds[0]);
        struct message message = {.type = COURIER_NAMES + (int)random_below(&seed, 6),
                                  .code = (int)random_below(&seed, 5) - 1};
        for (int64_t count = random_below(&seed, 8); count > 0; count--)
            buffer_append(&message.tail, &(char){(char)random_below(&seed, 3)}, 1);
        struct buffer frame = {0};
        frame_encode(&message, &frame);
        if (round % 3 == 0)
            frame.data[random_below(&seed, (int64_t)frame.length)] = (char)random_below(&seed, 256);
        for (int repeat = 0; repeat < 2; repeat++)
            world_receive(rig->worlds[0], round % 10 ? 1 : (int)random_below(&seed, 4) - 1, frame.data,
                          frame.length);
        const char *end = strchr(buffer_text(&rig->reports), ';');
        assert_true(!end || end[1] == '\0');
        refused += end != NULL;
        buffer_clear(&frame);
        buffer_clear(&message.tail);
        rig_destroy(rig);
    }
    assert_in_range(refused, 1, 299);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_node_has_its_own_name),
        cmocka_unit_test(a_spawned_worlds_name_tells_its_node),
        cmocka_unit_test(a_lookup_waits_for_a_long_value_from_another_node),
        cmocka_unit_test(meetings_are_matched_by_key_and_then_in_order),
        cmocka_unit_test(a_node_whose_tasks_have_ended_refuses_fetches),
        cmocka_unit_test(survives_random_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
