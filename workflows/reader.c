#include "workflows/reader.h"

#include <stdlib.h>

#include "workflows/lists.h"

void reader_clear(struct reader *reader)
{
    names_clear(&reader->params);
    names_clear(&reader->steps);
    graph_clear(&reader->needs);
    free(reader->drafts);
    names_clear(&reader->pools);
    names_clear(&reader->services);
    strings_clear(&reader->service_names);
    lists_clear(reader);
    names_clear(&reader->outputs);
    strings_clear(&reader->output_paths);
    strings_clear(&reader->output_writers);
    names_clear(&reader->outer);
    strings_clear(&reader->outer_names);
    document_clear(&reader->document);
}
