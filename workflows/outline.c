#include "workflows/outline.h"

#include "workflows/bounds.h"
#include "workflows/document.h"

void outline_names(const char *path, const char *top_key, struct strings *names)
{
    struct buffer text = {0};
    struct document document = {0};
    struct diagnostics ignored = {0};
    bool is_read = buffer_read_plain_file(&text, path, MOST_FILE_BYTES, &(struct error){0}) == 0 &&
                   document_parse(&document, path, &text, &ignored) == 0;
    bool is_map = is_read && document.root && document.root->kind == NODE_MAP;
    const struct entry *map = is_map ? yaml_node_find(document.root, top_key) : NULL;
    for (size_t i = 0; map && map->value->kind == NODE_MAP && i < map->value->count; i++)
        strings_add(names, map->value->entries[i].key->text);
    diagnostics_clear(&ignored);
    document_clear(&document);
    buffer_clear(&text);
}
