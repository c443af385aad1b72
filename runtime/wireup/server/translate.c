#include "runtime/wireup/server/translate.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/wireup/server/infos.h"

#define PACKED_PREFIX "pmix:"

static char *pack(const pmix_proc_t *client, const pmix_info_t *info)
{
    pmix_pdata_t entry = {.proc = *client, .value = info->value};
    PMIX_LOAD_KEY(entry.key, info->key);
    pmix_data_buffer_t packed = {0};
    require(PMIx_Data_pack(NULL, &packed, &entry, 1, PMIX_PDATA), "pack a published value");
    struct buffer text = {0};
    buffer_append_text(&text, PACKED_PREFIX);
    for (size_t i = 0; i < packed.bytes_used; i++)
        buffer_printf(&text, "%02x", (unsigned char)packed.base_ptr[i]);
    free(packed.base_ptr);
    return buffer_take(&text);
}

bool translate_value(const char *text, pmix_pdata_t *found)
{
    if (!starts_with(text, PACKED_PREFIX))
        return false;
    const char *digits = text + strlen(PACKED_PREFIX);
    size_t length = strlen(digits) / 2;
    char *bytes = xcalloc(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)strtol((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
    pmix_data_buffer_t packed = {.base_ptr = bytes,
                                 .pack_ptr = bytes + length,
                                 .unpack_ptr = bytes,
                                 .bytes_allocated = length,
                                 .bytes_used = length};
    pmix_status_t status = PMIx_Data_unpack(NULL, &packed, found, &(int32_t){1}, PMIX_PDATA);
    free(bytes);
    return status == PMIX_SUCCESS;
}

/* The library mixes these in with what is published. */
static bool is_directive(const pmix_info_t *info)
{
    static const char *const keys[] = {PMIX_RANGE,  PMIX_PERSISTENCE, PMIX_TIMEOUT,
                                       PMIX_USERID, PMIX_GRPID,       PMIX_ACCESS_PERMISSIONS};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (PMIX_CHECK_KEY(info, keys[i]))
            return true;
    return false;
}

/* 0 if it is no number. */
static int number_of(const pmix_info_t *info)
{
    int number = 0;
    pmix_status_t status;
    if (info->value.type == PMIX_PERSIST)
        return info->value.data.persist;
    PMIX_VALUE_GET_NUMBER(status, &info->value, number, int);
    return status == PMIX_SUCCESS ? number : 0;
}

struct name_request translate_publish(const pmix_proc_t *client, const pmix_info_t info[], size_t count)
{
    struct name_request request = {0};
    for (size_t i = 0; i < count; i++) {
        if (PMIX_CHECK_KEY(&info[i], PMIX_PERSISTENCE))
            request.read_once = number_of(&info[i]) == PMIX_PERSIST_FIRST_READ;
        if (is_directive(&info[i]))
            continue;
        strings_add(&request.keys, info[i].key);
        strings_adopt(&request.values, pack(client, &info[i]));
    }
    return request;
}

struct name_request translate_keys(char **keys, const pmix_info_t info[], size_t count)
{
    struct name_request request = {0};
    strings_extend(&request.keys, keys);
    bool waits = false;
    int64_t seconds = 0;
    for (size_t i = 0; i < count; i++) {
        if (PMIX_CHECK_KEY(&info[i], PMIX_WAIT))
            waits = info[i].value.type != PMIX_BOOL || info[i].value.data.flag;
        else if (PMIX_CHECK_KEY(&info[i], PMIX_TIMEOUT))
            seconds = number_of(&info[i]);
    }
    if (waits)
        request.wait_ms = seconds > 0 ? seconds * 1000 : NAMES_WAIT_FOR_EVER;
    return request;
}

static void set_workdir(struct program_spec *program, const char *folder)
{
    if (!folder || !*folder)
        return;
    text_replace(&program->workdir, folder);
}

static void set_variable(struct program_spec *program, const pmix_envar_t *variable)
{
    if (!variable->envar || !variable->value)
        return;
    char *entry = xasprintf("%s=%s", variable->envar, variable->value);
    spawn_program_set_variable(program, entry);
    free(entry);
}

/* MPI lets a launcher pass over the keys that it has no use for. */
static void apply_info(struct program_spec *program, const pmix_info_t info[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const pmix_value_t *value = &info[i].value;
        if (PMIX_CHECK_KEY(&info[i], PMIX_WDIR) && value->type == PMIX_STRING)
            set_workdir(program, value->data.string);
        else if (PMIX_CHECK_KEY(&info[i], PMIX_SET_ENVAR) && value->type == PMIX_ENVAR)
            set_variable(program, &value->data.envar);
    }
}

static void read_app(struct program_spec *program, const pmix_app_t *app)
{
    program->tasks = app->maxprocs;
    if (app->cmd)
        strings_add(&program->argv, app->cmd);
    if (app->argv && app->argv[0])
        strings_extend(&program->argv, app->cmd ? app->argv + 1 : app->argv);
    for (char **entry = app->env; entry && *entry; entry++)
        spawn_program_set_variable(program, *entry);
    set_workdir(program, app->cwd);
    apply_info(program, app->info, app->ninfo);
}

struct spawn_request translate_spawn(const pmix_info_t info[], size_t count, const pmix_app_t apps[],
                                     size_t app_count)
{
    struct spawn_request request = {0};
    for (size_t i = 0; i < app_count; i++) {
        struct program_spec *program = ARRAY_PUSH(request.programs, request.program_count);
        apply_info(program, info, count);
        read_app(program, &apps[i]);
    }
    return request;
}
