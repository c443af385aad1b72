#include "workflows/lists.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/model/expand.h"
#include "workflows/bounds.h"
#include "workflows/indices.h"
#include "workflows/values.h"
#include "workflows/variables.h"

#define ROW_EXAMPLE "[{sample: a, reads: a.fq}, {sample: b, reads: b.fq}]"

static struct columns *add_columns(struct reader *reader)
{
    struct columns *columns = xcalloc(1, sizeof *columns);
    *ARRAY_PUSH(reader->columns, reader->column_count) = columns;
    return columns;
}

static void check_param_clash(struct draft *draft, const char *name, struct position at)
{
    if (!names_find(&draft->reader->params, name, NULL))
        return;
    diagnose(draft->list, at, "\"%s\" is set both by \"params\" and by \"%s\"", name,
             draft->indices->key->text);
    advise(draft->list, "rename one of them");
}

/* Takes the list's names from a map's keys. NULL if it has too few or too many. */
static struct columns *read_names(struct draft *draft, const struct yaml_node *map)
{
    if (map->count == 0 || map->count > MOST_COLUMNS) {
        diagnose(draft->list, map->at, "\"%s\" has %zu names", draft->indices->key->text, map->count);
        advise(draft->list, "give it from 1 to %d", MOST_COLUMNS);
        return NULL;
    }
    struct columns *columns = add_columns(draft->reader);
    for (size_t i = 0; i < map->count; i++) {
        const struct yaml_node *key = map->entries[i].key;
        if (starts_with(key->text, OWN_PREFIX)) {
            diagnose(draft->list, key->at, "names like %s are Muster's own", key->text);
            advise(draft->list, "choose another name");
        } else {
            variables_check_name(key, draft->list);
        }
        check_param_clash(draft, key->text, key->at);
        names_add(&columns->names, key->text, i);
        strings_add(&draft->step->list.items.names, key->text);
    }
    draft->columns = columns;
    return columns;
}

static void add_value(struct draft *draft, const struct yaml_node *value)
{
    size_t length = strlen(value->text);
    if (length >= MOST_VARIABLE_BYTES) {
        diagnose(draft->list, value->at, "the value is over Linux's limit of %s",
                 size_format(MOST_VARIABLE_BYTES).text);
        advise(draft->list, "pass it in a file");
    }
    items_add_value(&draft->step->list.items, value->text, length);
}

/* Returns how many values the name has. A bad list stands as one value. */
static int64_t read_choices(struct draft *draft, const struct entry *axis)
{
    const struct yaml_node *values = axis->value;
    if (entry_expect(axis, NODE_LIST, "[1, 2, 3]", draft->list) && values->count == 0) {
        diagnose(draft->list, values->at, "\"%s\" has no values, so the matrix is empty", axis->key->text);
        advise(draft->list, "give it some, or remove it");
    }
    if (values->kind != NODE_LIST || values->count == 0) {
        add_value(draft, values);
        return 1;
    }
    for (size_t i = 0; i < values->count; i++) {
        item_expect_text(values->entries[i].value, draft->list);
        add_value(draft, values->entries[i].value);
    }
    return (int64_t)values->count;
}

void lists_read_matrix(struct draft *draft, const struct entry *entry)
{
    const struct yaml_node *map = entry->value;
    struct items *items = &draft->step->list.items;
    struct columns *columns = read_names(draft, map);
    if (!columns)
        return;
    int64_t count = 1;
    for (size_t i = 0; i < map->count; i++) {
        int64_t choices = read_choices(draft, &map->entries[i]);
        *ARRAY_PUSH(items->choices, items->choice_count) = choices;
        if (count <= MOST_COMBINATIONS)
            count *= choices;
    }
    if (count > MOST_COMBINATIONS) {
        diagnose(draft->list, entry->key->at, "the matrix has more than the limit of 10^12 combinations");
        advise(draft->list, "give it fewer values, or list the combinations that matter in \"each-row\"");
        return;
    }
    columns->count = count;
    indices_number(draft, count, map->at);
}

static void report_missing(struct draft *draft, const struct yaml_node *row, const char *name)
{
    diagnose(draft->list, row->at, "this row has no \"%s\", which the first row has", name);
    advise(draft->list, "give every row the same names, with \"\" for an empty value");
}

/* `values` is room for one node for each name. */
static void read_row(struct draft *draft, const struct yaml_node *row, const struct yaml_node **values)
{
    const struct strings *names = &draft->step->list.items.names;
    memset(values, 0, names->count * sizeof(const struct yaml_node *));
    for (size_t i = 0; i < row->count; i++) {
        const struct entry *cell = &row->entries[i];
        size_t column;
        entry_expect(cell, NODE_TEXT, "\"\"", draft->list);
        if (names_find(&draft->columns->names, cell->key->text, &column)) {
            values[column] = cell->value;
        } else {
            diagnose(draft->list, cell->key->at, "the first row has no \"%s\"", cell->key->text);
            advise(draft->list, "give every row the same names, with \"\" for an empty value");
        }
    }
    for (size_t i = 0; i < names->count; i++) {
        if (!values[i]) {
            report_missing(draft, row, names->items[i]);
            return;
        }
        add_value(draft, values[i]);
    }
}

static bool has_rows(struct draft *draft, const struct yaml_node *rows)
{
    const struct yaml_node *bad = rows->count == 0 ? rows : NULL;
    for (size_t i = 0; i < rows->count && !bad; i++)
        if (rows->entries[i].value->kind != NODE_MAP)
            bad = rows->entries[i].value;
    if (bad && bad->kind != NODE_BROKEN) {
        diagnose(draft->list, bad->at, "%s", bad == rows ? "there are no rows" : "a row must be a map");
        advise(draft->list, "write it like each-row: " ROW_EXAMPLE);
    }
    return !bad;
}

static void note_file(struct draft *draft, const struct entry *entry, enum listing_kind kind)
{
    if (value_is_path(draft->list, entry))
        draft->step->list.kind = kind;
}

void lists_read_rows(struct draft *draft, const struct entry *entry)
{
    const struct yaml_node *rows = entry->value;
    if (rows->kind == NODE_TEXT) {
        note_file(draft, entry, LISTING_ROWS);
        return;
    }
    struct columns *columns = has_rows(draft, rows) ? read_names(draft, rows->entries[0].value) : NULL;
    if (!columns)
        return;
    const struct yaml_node **values =
        xcalloc(draft->step->list.items.names.count, sizeof(const struct yaml_node *));
    for (size_t i = 0; i < rows->count && diagnostics_admit(draft->list, rows->entries[i].value->at); i++)
        read_row(draft, rows->entries[i].value, values);
    free(values);
    columns->count = (int64_t)rows->count;
    indices_number(draft, columns->count, rows->at);
}

void lists_read_lines(struct draft *draft, const struct entry *entry)
{
    note_file(draft, entry, LISTING_LINES);
}

struct file_path {
    const struct reader *reader;
    struct buffer text;
};

/* Stops a path from growing once it is too long. */
static const char *look_up(void *context, const char *name)
{
    const struct file_path *path = context;
    return path->text.length < PATH_MAX ? variables_submitted(path->reader, name) : "";
}

static void locate_file(struct draft *draft)
{
    const struct yaml_node *value = draft->indices->value;
    struct file_path path = {.reader = draft->reader};
    struct error error;
    if (!diagnostics_admit(draft->list, draft->name->at))
        return;
    if (expand(value->text, look_up, &path, &path.text, &error) < 0) {
        diagnose(draft->list, value->at, "%s", error.text);
        advise(draft->list, "a list's path can use only parameters and the submitter's variables");
    } else if (path.text.length >= PATH_MAX) {
        diagnose(draft->list, draft->name->at, "the path of the list is over Linux's limit of %d bytes",
                 PATH_MAX);
        advise(draft->list, "give \"%s\" the name of a file, and not its contents",
               draft->indices->key->text);
    } else if (draft->reader->job->folder) {
        draft->step->list.file = path_join(draft->reader->job->folder, buffer_text(&path.text));
    }
    buffer_clear(&path.text);
}

/* Leaves `columns` with no rows if the file is bad. */
static void read_file(struct draft *draft, struct columns *columns)
{
    struct position at = draft->indices->value->at;
    struct buffer text = {0};
    struct items items = {0};
    struct error error;
    if (buffer_read_file(&text, draft->step->list.file, LISTING_LIMIT, &error) < 0) {
        diagnose(draft->list, at, "%s", error.text);
        advise(draft->list, "check the path; if a step writes the file, add that step to \"needs\"");
    } else if (listing_parse(draft->step->list.kind, draft->step->list.file, &text, &items, &error) < 0) {
        diagnose_error(draft->list, at, &error);
    }
    columns->count = items_count(&items);
    strings_extend(&columns->own, items.names.items);
    for (size_t i = 0; i < columns->own.count; i++) {
        names_add(&columns->names, columns->own.items[i], i);
        check_param_clash(draft, columns->own.items[i], at);
    }
    items_clear(&items);
    buffer_clear(&text);
}

/* Many steps may share one file, which is then read once. */
static void preview_file(struct draft *draft)
{
    struct reader *reader = draft->reader;
    const struct list_spec *list = &draft->step->list;
    size_t slot = reader->column_count;
    if (!names_find(&reader->list_files[list->kind], list->file, &slot)) {
        struct columns *columns = add_columns(reader);
        names_add(&reader->list_files[list->kind], list->file, slot);
        read_file(draft, columns);
    }
    if (reader->columns[slot]->count > 0)
        draft->columns = reader->columns[slot];
}

/* A pipe gives its lines only once. */
static bool can_be_read_twice(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}

static void check_picked(struct draft *draft)
{
    const struct step_spec *step = draft->step;
    int64_t first = step->list.start;
    int64_t count = draft->columns ? draft->columns->count : 0;
    int64_t last = count > 0 && count - 1 <= INT64_MAX - first ? first + (count - 1) : INT64_MAX;
    int64_t least = idset_next(&step->indices, IDSET_NONE);
    int64_t stray = least < first ? least : idset_next(&step->indices, last);
    if (stray == IDSET_NONE)
        return;
    diagnose(draft->list, NOWHERE, "--indices: step \"%s\" has no index %" PRId64, step->name, stray);
    if (count > 0)
        advise(draft->list, "its \"%s\" gives %" PRId64 "-%" PRId64, draft->indices->key->text, first, last);
    else
        advise(draft->list, "its \"%s\" starts at %" PRId64, draft->indices->key->text, first);
}

void lists_finish(struct draft *draft)
{
    const struct step_spec *step = draft->step;
    if (step->list.kind != LISTING_NONE)
        locate_file(draft);
    if (step->list.file && step->need_count == 0 && !draft->reader->resuming &&
        can_be_read_twice(step->list.file))
        preview_file(draft);
    if (draft->picked && lists_has_own(draft))
        check_picked(draft);
}

bool lists_has_own(const struct draft *draft)
{
    return draft->step->list.kind != LISTING_NONE || draft->columns;
}

bool lists_give(const struct draft *owner, const char *name)
{
    if (owner->step->list.kind == LISTING_LINES)
        return strcmp(name, ITEM_VARIABLE) == 0;
    return owner->columns && names_find(&owner->columns->names, name, NULL);
}

void lists_clear(struct reader *reader)
{
    for (size_t i = 0; i < reader->column_count; i++) {
        names_clear(&reader->columns[i]->names);
        strings_clear(&reader->columns[i]->own);
        free(reader->columns[i]);
    }
    free(reader->columns);
    for (size_t i = 0; i < COUNT_OF(reader->list_files); i++)
        names_clear(&reader->list_files[i]);
}
