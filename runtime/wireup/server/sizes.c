#include "runtime/wireup/server/sizes.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/wireup/server/infos.h"

/* PMIX_ALLOC_NEW would not do: it asks for a second allocation, apart from the caller's. */
#define DIRECTIVE_SET (PMIX_ALLOC_EXTERNAL + 1)
#define LICENSE_PREFIX "muster.license."
#define MOST_SIZE_KEYS 1000
#define MEGABYTE (1 << 20)
#define LARGEST_AMOUNT 0x1p62

/* Takes a number of any type. */
static pmix_status_t read_amount(const pmix_info_t *info, double unit, int64_t *amount)
{
    pmix_status_t status;
    double number = 0;
    PMIX_VALUE_GET_NUMBER(status, &info->value, number, double);
    if (status != PMIX_SUCCESS || !(number >= 0 && number * unit < LARGEST_AMOUNT))
        return PMIX_ERR_BAD_PARAM;
    *amount = (int64_t)(number * unit);
    return unit == 1 && (double)*amount != number ? PMIX_ERR_BAD_PARAM : PMIX_SUCCESS;
}

static pmix_status_t read_wish(const pmix_info_t *info, double unit, struct wish *wish)
{
    wish->is_set = true;
    return read_amount(info, unit, &wish->value);
}

static pmix_status_t read_flag(const pmix_info_t *info, bool *flag)
{
    *flag = info->value.type == PMIX_UNDEF || (info->value.type == PMIX_BOOL && info->value.data.flag);
    return *flag || info->value.type == PMIX_BOOL ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM;
}

static pmix_status_t read_info(const pmix_info_t *info, struct size_request *request)
{
    struct resize *resize = &request->resize;
    if (PMIX_CHECK_KEY(info, PMIX_ALLOC_NUM_CPUS))
        return read_wish(info, 1, &resize->cores);
    if (PMIX_CHECK_KEY(info, PMIX_ALLOC_MEM_SIZE))
        return read_wish(info, MEGABYTE, &resize->memory_bytes);
    /* A release with a time is a loan, to be taken back. */
    if (PMIX_CHECK_KEY(info, PMIX_ALLOC_TIME) && request->sense != SIZE_LESS)
        return read_wish(info, 1000, &resize->timeout_ms);
    if (PMIX_CHECK_KEY(info, "muster.memory-limit"))
        return read_wish(info, MEGABYTE, &resize->memory_limit_bytes);
    if (PMIX_CHECK_KEY(info, "muster.wait"))
        return read_flag(info, &resize->waits);
    if (PMIX_CHECK_KEY(info, "muster.force"))
        return read_flag(info, &resize->forces);
    if (starts_with(info->key, LICENSE_PREFIX)) {
        struct licenses *wanted = ARRAY_PUSH(resize->licenses, resize->license_count);
        *wanted = (struct licenses){xstrdup(info->key + strlen(LICENSE_PREFIX))};
        return read_amount(info, 1, &wanted->count);
    }
    /* The standard has the library add who asks. */
    bool is_label = PMIX_CHECK_KEY(info, PMIX_ALLOC_REQ_ID) || PMIX_CHECK_KEY(info, PMIX_USERID) ||
                    PMIX_CHECK_KEY(info, PMIX_GRPID);
    return is_label ? PMIX_SUCCESS : PMIX_ERR_NOT_SUPPORTED;
}

pmix_status_t sizes_translate(pmix_alloc_directive_t directive, const pmix_info_t info[], size_t count,
                              struct size_request *request)
{
    if (directive == PMIX_ALLOC_EXTEND)
        request->sense = SIZE_MORE;
    else if (directive == PMIX_ALLOC_RELEASE)
        request->sense = SIZE_LESS;
    else if (directive != DIRECTIVE_SET)
        return PMIX_ERR_NOT_SUPPORTED;
    pmix_status_t status = count > 0 && count <= MOST_SIZE_KEYS ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM;
    for (size_t i = 0; i < count && status == PMIX_SUCCESS; i++)
        status = read_info(&info[i], request);
    return status;
}

static void free_results(void *context)
{
    infos_free_array(context);
    free(context);
}

/* An older libpmix's client drops the results of a call that failed, so the reason is also said. */
void sizes_answer(const struct pending *pending, const char *failure)
{
    if (!failure) {
        pending->resized(PMIX_SUCCESS, NULL, 0, pending->context, NULL, NULL);
        return;
    }
    say("cannot resize: %s", failure);
    struct infos infos = infos_start();
    infos_add_text(infos, "muster.reason", failure);
    pmix_data_array_t *results = xcalloc(1, sizeof *results);
    *results = infos_finish(infos);
    pending->resized(PMIX_ERR_OUT_OF_RESOURCE, results->array, results->size, pending->context, free_results,
                     results);
}
