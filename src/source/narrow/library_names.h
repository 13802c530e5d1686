// All that the narrower knows of particular libraries. The rest of it asks only for a name's role.
#pragma once

#include <stddef.h>

typedef enum {
    // Used without being written, so they stay (implicit_uses.c).
    ROLE_STANDARD_NAMESPACE, // where these are looked up, besides the global namespace
    ROLE_IMPLICIT,
    ROLE_IMPLICIT_MEMBER,
    ROLE_IMPLICIT_CALL,  // found by argument-dependent lookup
    ROLE_COROUTINE_SIGN, // a text that has it keeps the next two
    ROLE_COROUTINE,
    ROLE_COROUTINE_MEMBER,
    ROLE_CUDA_IMPLICIT,
    ROLE_CUDA_PREFIX, // stands for each name that starts so, unless an underscore follows
    ROLE_LAMBDA_SIGN, // a text that has it keeps it, and the next
    ROLE_LAMBDA,
    // Other reasons to keep code, or all of it (narrow.c).
    ROLE_DEVICE_CONSTANTS, // a namespace whose variables stay in CUDA code
    ROLE_READS_SIGNATURE,
    ROLE_READS_TYPE_NAME,
    ROLE_ASSERTION,    // its arguments are only for people to read
    ROLE_DEVICE_PRINT, // likewise, in device code
    // Variables that run no code (side_effects.c).
    ROLE_PLAIN_STRUCT,
    ROLE_ZERO_OWNER, // `owner::type` needs no constructor
    ROLE_ZERO_TYPE,
    // Conversions that cannot happen (overload_filter.c).
    ROLE_LIST,
    ROLE_STRING,
    ROLE_STREAM,
    // Members that cannot be meant (members.c).
    ROLE_TENSOR,
    ROLE_TENSOR_NAMESPACE,
    ROLE_GENERIC_NAMESPACE, // its code calls no tensor's operators
    // binding_core.c
    ROLE_BINDING_NAMESPACE,
    ROLE_COUNT
} Role;

typedef struct {
    const char *library;
    Role role;
    const char *names; // with spaces between them
} LibraryNames;

extern const LibraryNames library_names[];
extern const size_t library_names_count;
