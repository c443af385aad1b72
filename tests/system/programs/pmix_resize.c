/* Usage: pmix_resize DIRECTIVE [KEY=NUMBER | KEY]...
 * Makes one allocation request, and prints its status. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_KEYS 8

static void load(pmix_info_t *info, char *key)
{
    char *value = strchr(key, '=');
    if (value)
        *value++ = '\0';
    if (!value)
        PMIx_Info_load(info, key, &(bool){true}, PMIX_BOOL);
    else if (strcmp(key, PMIX_ALLOC_MEM_SIZE) == 0)
        PMIx_Info_load(info, key, &(float){strtof(value, NULL)}, PMIX_FLOAT);
    else if (strcmp(key, PMIX_ALLOC_TIME) == 0)
        PMIx_Info_load(info, key, &(uint32_t){(uint32_t)strtoul(value, NULL, 10)}, PMIX_UINT32);
    else
        PMIx_Info_load(info, key, &(uint64_t){strtoull(value, NULL, 10)}, PMIX_UINT64);
}

int main(int argc, char **argv)
{
    pmix_proc_t self;
    if (argc < 2 || argc > 2 + MOST_KEYS || PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS)
        return 2;
    pmix_info_t info[MOST_KEYS] = {0}, *results = NULL;
    size_t count = (size_t)argc - 2, result_count = 0;
    for (size_t i = 0; i < count; i++)
        load(&info[i], argv[i + 2]);
    pmix_alloc_directive_t directive = (pmix_alloc_directive_t)strtoul(argv[1], NULL, 10);
    puts(PMIx_Error_string(PMIx_Allocation_request(directive, info, count, &results, &result_count)));
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
