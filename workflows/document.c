#include "workflows/document.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/strlist.h"
#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "workflows/bounds.h"
#include "workflows/names.h"
#include "workflows/syntax.h"

#define FIRST_BLOCK_BYTES ((size_t)64 << 10)
#define MOST_BLOCK_BYTES ((size_t)16 << 20)

/* Nodes are many and small, and all end together, so they are cut from blocks. Later blocks are larger, so
 * that those of a large file go back to the system when they are freed. */
struct block {
    struct block *older;
    size_t size;
    size_t room;
    _Alignas(struct yaml_node) char bytes[];
};

/* A list or a map whose end has not come yet. */
struct level {
    struct yaml_node *node; /* its entries are not in a block yet */
    char *anchor;
    const struct yaml_node *key; /* waits for its value */
};

struct anchor {
    char *name;
    const struct yaml_node *node;
};

struct builder {
    struct document *document;
    struct diagnostics *list;
    int file;
    struct level levels[MOST_DEPTH];
    size_t depth;
    size_t node_count;
    struct anchor *anchors;
    size_t anchor_count;
    struct names anchor_names;
    size_t comparisons_left;
};

bool document_weigh(struct document *document, size_t weight, struct position at, struct diagnostics *list)
{
    document->weight += weight;
    if (document->weight <= MOST_WEIGHT)
        return true;
    diagnose(list, at, "with aliases and defaults written out, the file is over the limit of %s",
             size_format(MOST_WEIGHT).text);
    advise(list, "share less text, or use one step with indices in place of many alike");
    return false;
}

static void *allocate(struct document *document, size_t size)
{
    size = roundup(size, _Alignof(struct yaml_node));
    if (!document->blocks || document->blocks->room < size) {
        size_t usual =
            document->blocks ? MIN(4 * document->blocks->size, MOST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        size_t room = MAX(size, usual);
        struct block *block = xcalloc(1, sizeof *block + room);
        block->older = document->blocks;
        block->size = block->room = room;
        document->blocks = block;
    }
    document->blocks->room -= size;
    return document->blocks->bytes + document->blocks->room;
}

static void move_entries_to_block(struct document *document, struct yaml_node *node)
{
    struct entry *grown = node->entries;
    size_t size = node->count * sizeof *grown;
    node->entries = size ? memcpy(allocate(document, size), grown, size) : NULL;
    free(grown);
}

static struct yaml_node *yaml_node_create(struct builder *builder, enum yaml_node_kind kind,
                                          struct position at, const char *text)
{
    size_t length = strlen(text);
    struct yaml_node *node = allocate(builder->document, sizeof *node + length + 1);
    memcpy(node->text, text, length + 1);
    node->kind = kind;
    node->at = at;
    node->weight = NODE_WEIGHT + length;
    builder->document->weight += node->weight;
    return node;
}

static struct anchor *find_anchor(const struct builder *builder, const char *name)
{
    size_t slot;
    return builder->anchors && names_find(&builder->anchor_names, name, &slot) ? &builder->anchors[slot]
                                                                               : NULL;
}

/* An anchor counts from the end of its node, so no node can contain itself. */
static void set_anchor(struct builder *builder, const char *name, const struct yaml_node *node)
{
    if (!name)
        return;
    struct anchor *anchor = find_anchor(builder, name);
    if (!anchor) {
        anchor = ARRAY_PUSH(builder->anchors, builder->anchor_count);
        anchor->name = xstrdup(name);
        names_add(&builder->anchor_names, anchor->name, builder->anchor_count - 1);
    }
    anchor->node = node;
}

static void set_root(struct builder *builder, const struct yaml_node *node)
{
    if (node->kind == NODE_EMPTY)
        return;
    if (!builder->document->root) {
        builder->document->root = node;
        return;
    }
    diagnose(builder->list, node->at, "a file holds one YAML document, and another starts here");
    advise(builder->list, "remove the \"---\" above, or move the rest to a file of its own");
}

/* Hands a finished node to its parent. */
static void attach(struct builder *builder, const struct yaml_node *node)
{
    if (builder->depth == 0) {
        set_root(builder, node);
        return;
    }
    struct level *level = &builder->levels[builder->depth - 1];
    level->node->weight += node->weight;
    if (level->node->kind == NODE_MAP && !level->key) {
        level->key = node;
        return;
    }
    *ARRAY_PUSH(level->node->entries, level->node->count) = (struct entry){level->key, node};
    level->key = NULL;
}

/* YAML would silently drop the "!" from `run: ! grep x`. Its standard tags, like !!str, change nothing. */
static bool check_tag(struct builder *builder, const yaml_char_t *tag, struct position at)
{
    if (!tag || starts_with((const char *)tag, "tag:yaml.org,2002:"))
        return true;
    diagnose(builder->list, at, "\"%s\" is a YAML tag, which has no meaning here", (const char *)tag);
    advise(builder->list, "if it is part of the value, " QUOTE_IT);
    return false;
}

static void add_scalar(struct builder *builder, const yaml_event_t *event, struct position at)
{
    const char *text = (const char *)event->data.scalar.value;
    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    struct yaml_node *node = yaml_node_create(builder, plain && !*text ? NODE_EMPTY : NODE_TEXT, at, text);
    node->merges = plain && strcmp(text, "<<") == 0;
    if (!check_tag(builder, event->data.scalar.tag, at))
        node->kind = NODE_BROKEN;
    if (strlen(text) != event->data.scalar.length) {
        diagnose(builder->list, at, "a value cannot hold a NUL character");
        advise(builder->list, "to pass on \\0 as typed, use 'single quotes'");
        node->kind = NODE_BROKEN;
    }
    set_anchor(builder, (const char *)event->data.scalar.anchor, node);
    attach(builder, node);
}

static bool add_alias(struct builder *builder, const char *name, struct position at)
{
    const struct anchor *anchor = find_anchor(builder, name);
    if (anchor) {
        attach(builder, anchor->node);
        return document_weigh(builder->document, anchor->node->weight, at, builder->list);
    }
    struct suggestion suggestion = {.typed = name};
    names_offer(&builder->anchor_names, &suggestion, &builder->comparisons_left);
    diagnose(builder->list, at, "unknown anchor \"%s\"", name);
    advise(builder->list, "mark an earlier value with &%s, or put this one in quotes", name);
    advise_word(builder->list, suggestion.best);
    attach(builder, yaml_node_create(builder, NODE_BROKEN, at, ""));
    return true;
}

static bool open_level(struct builder *builder, enum yaml_node_kind kind, const yaml_char_t *anchor,
                       const yaml_char_t *tag, struct position at)
{
    if (builder->depth == MOST_DEPTH) {
        diagnose(builder->list, at, "lists and maps are nested deeper than the limit of %d", MOST_DEPTH);
        advise(builder->list, "look for brackets that are never closed");
        return false;
    }
    check_tag(builder, tag, at);
    builder->levels[builder->depth++] = (struct level){
        .node = yaml_node_create(builder, kind, at, ""),
        .anchor = anchor ? xstrdup((const char *)anchor) : NULL,
    };
    return true;
}

static void close_level(struct builder *builder)
{
    if (builder->depth == 0)
        return;
    struct level level = builder->levels[--builder->depth];
    if (level.node->kind == NODE_MAP)
        yaml_node_settle_map(level.node, builder->list);
    move_entries_to_block(builder->document, level.node);
    set_anchor(builder, level.anchor, level.node);
    free(level.anchor);
    attach(builder, level.node);
}

static bool count_node(struct builder *builder, struct position at)
{
    if (++builder->node_count <= MOST_NODES)
        return true;
    diagnose(builder->list, at, "the file has more than the limit of %d keys and values", MOST_NODES);
    advise(builder->list, "use one step with indices in place of many alike");
    return false;
}

/* Returns false at a limit. */
static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    struct position at = position_of_mark(event->start_mark, builder->file);
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        add_scalar(builder, event, at);
        return count_node(builder, at);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, (const char *)event->data.alias.anchor, at) && count_node(builder, at);
    case YAML_SEQUENCE_START_EVENT:
        return open_level(builder, NODE_LIST, event->data.sequence_start.anchor,
                          event->data.sequence_start.tag, at) &&
               count_node(builder, at);
    case YAML_MAPPING_START_EVENT:
        return open_level(builder, NODE_MAP, event->data.mapping_start.anchor, event->data.mapping_start.tag,
                          at) &&
               count_node(builder, at);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        close_level(builder);
        return true;
    default:
        return true;
    }
}

static int take_events(struct builder *builder, yaml_parser_t *parser)
{
    for (;;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event)) {
            diagnose_syntax(builder->list, builder->file, parser);
            return -1;
        }
        bool ended = event.type == YAML_STREAM_END_EVENT;
        bool taken = take_event(builder, &event);
        yaml_event_delete(&event);
        if (ended || !taken)
            return taken ? 0 : -1;
    }
}

static void builder_clear(struct builder *builder)
{
    for (size_t i = 0; i < builder->depth; i++) {
        free(builder->levels[i].node->entries);
        free(builder->levels[i].anchor);
    }
    names_clear(&builder->anchor_names);
    for (size_t i = 0; i < builder->anchor_count; i++)
        free(builder->anchors[i].name);
    free(builder->anchors);
}

int document_parse(struct document *document, const char *path, const struct buffer *text,
                   struct diagnostics *list)
{
    yaml_parser_t parser;
    must(yaml_parser_initialize(&parser) ? &parser : NULL);
    yaml_parser_set_input_string(&parser, (const unsigned char *)buffer_text(text), text->length);
    struct builder builder = {.document = document, .list = list, .comparisons_left = MOST_COMPARISONS};
    builder.file = diagnostics_add_file(list, path, text);
    int result = take_events(&builder, &parser);
    builder_clear(&builder);
    yaml_parser_delete(&parser);
    return result;
}

void document_clear(struct document *document)
{
    while (document->blocks) {
        struct block *block = document->blocks;
        document->blocks = block->older;
        free(block);
    }
    *document = (struct document){0};
}
