#include "kernels/headers.h"

#include "glue_headers.h"

const char *glue_header(const char *name) {
    for (size_t i = 0; i < COUNT_OF(glue_headers); i++) {
        if (str_equal(glue_headers[i].name, name)) return (const char *)glue_headers[i].text;
    }
    return NULL;
}
