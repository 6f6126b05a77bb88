// The archives of elfutils 0.192, which Debian 13 has, call these helpers but leave them out. Each is the C
// library's function, on a tree whose first member is its root. An archive that has its own replaces them.

#define _GNU_SOURCE
#include <search.h>
#include <stddef.h>

__attribute__((weak)) void eu_search_tree_init(void** root) {
    *root = NULL;
}

__attribute__((weak)) void eu_search_tree_fini(void** root, void (*free_key)(void*)) {
    tdestroy(*root, free_key);
    *root = NULL;
}

__attribute__((weak)) void* eu_tsearch(const void* key, void** root, comparison_fn_t compare) {
    return tsearch(key, root, compare);
}

__attribute__((weak)) void* eu_tfind(const void* key, void** root, comparison_fn_t compare) {
    return tfind(key, root, compare);
}

__attribute__((weak)) void* eu_tdelete(const void* key, void** root, comparison_fn_t compare) {
    return tdelete(key, root, compare);
}
